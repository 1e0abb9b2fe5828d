#!/usr/bin/env bash
# work_mem is made so small that a sort spills to files.
# expect: cause("cpu")
# names: work_mem
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
before_commit 'SELECT note FROM orders WHERE id BETWEEN :customer AND :last ORDER BY note OFFSET 100000;'
record_pgbench before --file=shop.sql --define=range=8000
set_postgres work_mem 64kB
record_pgbench after --file=shop.sql --define=range=8000
