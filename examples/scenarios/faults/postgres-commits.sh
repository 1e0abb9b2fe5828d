#!/usr/bin/env bash
# PostgreSQL gets synchronous commits.
# expect: cause("fsync")
# names: synchronous_commit
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
record_pgbench before --file=shop.sql --client=2 --define=range=8000
PGOPTIONS='-c synchronous_commit=on' record_pgbench after --file=shop.sql --client=2 --define=range=8000
