#!/usr/bin/env bash
# PostgreSQL gets a setting that has no bearing on its load.
# expect: no_change
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
record_pgbench before --file=shop.sql --protocol=simple
set_postgres maintenance_work_mem 128MB
record_pgbench after --file=shop.sql --protocol=simple
