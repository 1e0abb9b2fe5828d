#!/usr/bin/env bash
# An index is rebuilt concurrently beside the load, again and again.
# expect: cause("neighbour")
# names: REINDEX
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
pg 'CREATE INDEX orders_by_note ON orders (note)'
record_pgbench before --file=shop.sql

background session 0.3 'REINDEX INDEX CONCURRENTLY orders_by_note;' "${psql[@]}"
record_pgbench after --file=shop.sql
