#!/usr/bin/env bash
# pgbouncer gets a CPU quota. It is recorded beside the server, so that the wait can be followed there.
# ask: diff --before before.json.gz proxy-before.json.gz --after after.json.gz proxy-after.json.gz
# expect: cause("client") and (.companions[0] | cause("throttled"))
# names: pgbouncer
# names: quota
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
start_pgbouncer 8
proxy=$pid
for run in before:100 after:20; do
  limit_cpu "$proxy" "${run#*:}"
  background "$bin/hostprof" record --quiet --output "$RESULTS/proxy-${run%:*}.json" --pid "$proxy" \
    --socket "$work/proxy-feed.sock"
  record_pgbench "${run%:*}" --file=shop.sql --protocol=simple --port=6432
  stop TERM
done
