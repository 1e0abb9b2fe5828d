#!/usr/bin/env bash
# After DBPA: far more clients than the server has CPUs.
# expect: cause("cpu")
# names: -c\b|--client|clients
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
record_pgbench before --file=shop.sql
record_pgbench after --file=shop.sql --client=32
