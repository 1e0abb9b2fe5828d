#!/usr/bin/env bash
# After DBPA: a table that is only inserted into gets many indexes.
# expect: cause("cpu")
# names: events
# names: index
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
record_pgbench before --file=shop.sql
pg 'TRUNCATE events'
for columns in {note,customer_id,product_id},{id,note,customer_id,product_id}{,\,id}; do
  pg "CREATE INDEX ON events ($columns)"
done
record_pgbench after --file=shop.sql
