#!/usr/bin/env bash
# A table that is inserted into gets two foreign keys.
# expect: cause("cpu")
# names: INSERT INTO events|foreign key
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
sed -i '/^INSERT/s/VALUES (\(.*\));/SELECT \1 FROM generate_series(1, 6);/' shop.sql
record_pgbench before --file=shop.sql
pg 'ALTER TABLE events ADD FOREIGN KEY (customer_id) REFERENCES customers, ADD FOREIGN KEY (product_id) REFERENCES products'
record_pgbench after --file=shop.sql
