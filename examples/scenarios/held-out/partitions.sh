#!/usr/bin/env bash
# A table is split into partitions by another column than the one that a statement looks up.
# expect: cause("cpu")
# names: FROM orders
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
record_pgbench before --file=shop.sql

pg 'ALTER TABLE orders RENAME TO old_orders' 'CREATE TABLE orders (LIKE old_orders) PARTITION BY RANGE (id)'
for part in {0..7}; do
  pg "CREATE TABLE orders_$part PARTITION OF orders FOR VALUES FROM ($((part * 5200))) TO ($((part * 5200 + 5200)))"
done
pg 'INSERT INTO orders TABLE old_orders' 'DROP TABLE old_orders' 'ALTER TABLE orders ADD PRIMARY KEY (id)' \
  'CREATE INDEX orders_by_customer ON orders (customer_id)' 'VACUUM ANALYZE orders'
record_pgbench after --file=shop.sql
