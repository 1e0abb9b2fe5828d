#!/usr/bin/env bash
# A batch job of PostgreSQL locks many of the load's rows, and keeps them while it works.
# expect: cause("lock")
# names: row lock
# names: FOR UPDATE
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
record_pgbench before --file=shop.sql

background session 0.5 'BEGIN; SELECT id FROM customers WHERE id < 2000 FOR UPDATE;
  SELECT count(*) FROM generate_series(1, 700000); COMMIT;' "${psql[@]}"
record_pgbench after --file=shop.sql
