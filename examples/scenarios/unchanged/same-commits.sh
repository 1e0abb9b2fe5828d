#!/usr/bin/env bash
# PostgreSQL under pgbench's own transaction, with durable commits.
# expect: no_change
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres -c synchronous_commit=on
add_accounts 4
# Each page is written whole once after a checkpoint, and the first run must not pay for that.
pg 'UPDATE pgbench_accounts SET abalance = 1 WHERE aid % 50 = 0'
for run in before after; do record_pgbench "$run"; done
