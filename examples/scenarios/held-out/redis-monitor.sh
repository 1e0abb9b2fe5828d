#!/usr/bin/env bash
# Somebody leaves MONITOR running on Redis.
# expect: cause("cpu|neighbour")
# names: monitor
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_redis
record_redis before -t set

watch_commands() {
  "${redis_cli[@]}" monitor >/dev/null
}
background watch_commands
record_redis after -t set
