#!/usr/bin/env bash
# Redis under writes.
# expect: no_change
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_redis
for run in before after; do record_redis "$run" -t set; done
