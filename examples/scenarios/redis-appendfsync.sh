#!/usr/bin/env bash
# Redis syncs its log before each reply. Its clients queue, with no thread of their own.
# expect: .causes[0].cause == "fsync"
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

background redis-server --port 0 --unixsocket "$work/redis.sock" --dir "$work" --save '' --appendonly yes
until redis-cli -s "$work/redis.sock" ping &>/dev/null; do sleep 0.1; done
for run in before:no after:always; do
  redis-cli -s "$work/redis.sock" config set appendfsync "${run#*:}" >/dev/null
  record "${run%:*}" --pid "$pid" --duration "$seconds" \
    -- redis-benchmark -s "$work/redis.sock" -t set -c 4 -n 1000000000
done
answer diff before.json after.json
