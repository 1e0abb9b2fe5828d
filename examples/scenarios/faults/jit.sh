#!/usr/bin/env bash
# The threshold for JIT is lowered, so that one statement is compiled each time.
# expect: cause("cpu")
# names: \bjit
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
pg 'CREATE TABLE visits AS SELECT id FROM generate_series(1, 100000) id' 'VACUUM ANALYZE visits'
before_commit 'SELECT count(*) FROM visits WHERE id % 7 = 1;'
record_pgbench before --file=shop.sql
set_postgres jit_above_cost 1500
record_pgbench after --file=shop.sql
