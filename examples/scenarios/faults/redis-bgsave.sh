#!/usr/bin/env bash
# Redis saves in the background, again and again.
# expect: cause("cpu|memory")
# names: fork
# names: sav(e|ing)|snapshot
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_redis
redis debug populate 1000000
record_redis before -t set
background session 1.5 BGSAVE "${redis_cli[@]}"
record_redis after -t set
