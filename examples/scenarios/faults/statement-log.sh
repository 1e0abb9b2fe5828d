#!/usr/bin/env bash
# PostgreSQL logs every statement.
# expect: cause("cpu")
# names: log_statement
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
record_pgbench before --file=shop.sql --define=range=2000
set_postgres log_statement all
record_pgbench after --file=shop.sql --define=range=2000
