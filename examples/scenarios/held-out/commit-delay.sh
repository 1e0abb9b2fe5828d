#!/usr/bin/env bash
# PostgreSQL is told to pause before each sync of its WAL, so that more commits can join it.
# expect: cause("fsync|lock")
# names: commit_delay
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres -c synchronous_commit=on -c commit_siblings=0
record_pgbench before --file=shop.sql

set_postgres commit_delay 700
record_pgbench after --file=shop.sql
