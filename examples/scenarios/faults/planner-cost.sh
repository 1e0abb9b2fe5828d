#!/usr/bin/env bash
# random_page_cost is raised so far that the planner stops using one index.
# expect: cause("cpu")
# names: random_page_cost
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
record_pgbench before --file=shop.sql
set_postgres random_page_cost 25
record_pgbench after --file=shop.sql
