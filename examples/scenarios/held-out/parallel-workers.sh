#!/usr/bin/env bash
# PostgreSQL's planner is told that parallel workers are free, and starts them for a small query.
# expect: cause("cpu")
# names: parallel
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres -c min_parallel_table_scan_size=0
echo 'SELECT sum(price) FROM prices WHERE price % 7 = 1;' >report.sql
record_pgbench before --file=shop.sql@20 --file=report.sql@1

set_postgres parallel_setup_cost 0
record_pgbench after --file=shop.sql@20 --file=report.sql@1
