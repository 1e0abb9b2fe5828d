#!/usr/bin/env bash
# Redis under redis-benchmark.
# shellcheck disable=SC2154,SC2120 # lib.sh sets the variables, and a server's options are optional

redis_cli=(redis-cli -s "$work/redis.sock")

redis() {
  "${redis_cli[@]}" -e "$@" >/dev/null
}

# start_redis OPTION...: leaves its pid in $server.
start_redis() {
  background redis-server --port 0 --unixsocket "$work/redis.sock" --dir "$work" --save '' \
    --enable-debug-command yes "$@"
  server=$pid
  await redis ping
}

# record_redis NAME OPTION...
record_redis() {
  record "$1" --pid "$server" --duration "$seconds" \
    -- redis-benchmark -s "$work/redis.sock" -c 8 -r 100000 -n 1000000000 "${@:2}"
}
