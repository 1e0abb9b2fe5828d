#!/usr/bin/env bash
# PostgreSQL gets one more session, asleep in pg_sleep. The load only reads, so the sleeper's snapshot is harmless.
# expect: no_change
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
sed -i '/^UPDATE/d; /^INSERT/d' shop.sql
record_pgbench before --file=shop.sql
background pg 'SELECT pg_sleep(3600)'
record_pgbench after --file=shop.sql
