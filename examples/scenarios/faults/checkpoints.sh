#!/usr/bin/env bash
# max_wal_size is so small that PostgreSQL checkpoints about every second.
# expect: cause("fsync|disk")
# names: checkpoint
# names: full.page|fpi
# names: max_wal_size
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres -c synchronous_commit=on -c min_wal_size=32MB
add_accounts 3
# Each page is written whole once after a checkpoint, and the first run must not pay for that.
pg 'UPDATE pgbench_accounts SET abalance = 1 WHERE aid % 50 = 0'
record_pgbench before --builtin=simple-update
set_postgres max_wal_size 32MB
pg CHECKPOINT
record_pgbench after --builtin=simple-update
