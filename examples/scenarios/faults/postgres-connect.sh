#!/usr/bin/env bash
# pgbench opens a connection for each transaction.
# expect: cause("cpu")
# names: connecting|new connection|-C\b|--connect
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
record_pgbench before --file=shop.sql --protocol=simple
record_pgbench after --file=shop.sql --protocol=simple --connect
