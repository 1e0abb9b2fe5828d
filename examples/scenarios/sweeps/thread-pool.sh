#!/usr/bin/env bash
# A thread for each connection against a thread pool, from 16 to 2,000 clients.
# ask: table *.json.gz --by clients --by handling
# expect: [.. | objects | select(has("stops_at"))] | length > 0
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

ulimit -n 20000
for handling in one-thread-per-connection pool-of-threads; do
  start_mariadb "--thread-handling=$handling" --max-connections=2100 --max-prepared-stmt-count=100000
  for clients in 16 256 2000; do
    sysbench_words oltp_point_select "--threads=$clients"
    record "$handling-$clients" --label "clients=$clients" --label "handling=$handling" --pid "$server" \
      -- "${words[@]}" run
  done
  stop TERM
done
