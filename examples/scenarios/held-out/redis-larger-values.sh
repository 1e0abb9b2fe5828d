#!/usr/bin/env bash
# The values that are written to Redis become larger.
# expect: cause("cpu")
# names: -d\b|bytes received
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_redis
record_redis before -t set -P 16 -r 10000 -d 16
record_redis after -t set -P 16 -r 10000 -d 256
