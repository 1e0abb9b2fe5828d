#!/usr/bin/env bash
# After DBPA: other sessions insert into the load's table at the same time.
# expect: cause("neighbour")
# names: INSERT INTO events
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
record_pgbench before --file=shop.sql
for _ in 1 2 3 4; do
  background session 0.1 "INSERT INTO events (note) SELECT 'imported' FROM generate_series(1, 2000);" "${psql[@]}"
done
record_pgbench after --file=shop.sql
