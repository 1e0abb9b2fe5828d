#!/usr/bin/env bash
# Another client of Redis runs a slow Lua script several times a second.
# expect: cause("neighbour|cpu")
# names: \bEVAL|Lua|script
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_redis
record_redis before -t get -P 16
background session 0.1 'EVAL "for i = 1, 12000000 do end" 0' "${redis_cli[@]}"
record_redis after -t get -P 16
