#!/usr/bin/env bash
# After DBPA: an UPDATE loses the index by which it finds its row.
# expect: cause("cpu")
# names: UPDATE carts
# names: scan|index
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
pg 'CREATE TABLE carts AS SELECT id AS token, 0 AS items FROM generate_series(1, 2000) id' \
  'CREATE INDEX carts_by_token ON carts (token)' 'VACUUM ANALYZE carts'
before_commit 'UPDATE carts SET items = items + 1 WHERE token = :code;'
record_pgbench before --file=shop.sql --define=range=4000
pg 'DROP INDEX carts_by_token'
record_pgbench after --file=shop.sql --define=range=4000
