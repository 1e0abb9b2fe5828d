#!/usr/bin/env bash
# PostgreSQL gets one more session, asleep in pg_sleep.
# expect: no_change
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
record_pgbench before --file=shop.sql
background pg 'SELECT pg_sleep(3600)'
record_pgbench after --file=shop.sql
