#!/usr/bin/env bash
# A session of PostgreSQL sleeps in a statement, and its snapshot keeps dead rows from being pruned.
# expect: cause("cpu")
# names: dead rows|old row
# names: pg_sleep
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
record_pgbench before --file=shop.sql --define=products=100

background pg 'SELECT pg_sleep(3600)'
record_pgbench after --file=shop.sql --define=products=100
