#!/usr/bin/env bash
# Another client of Redis runs KEYS several times a second.
# expect: cause("neighbour|cpu")
# names: \bKEYS\b
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_redis
redis debug populate 200000
record_redis before -t get
background session 0.2 'KEYS session:*' "${redis_cli[@]}"
record_redis after -t get
