#!/usr/bin/env bash
# Autovacuum is made to run all the time, and without its pauses.
# expect: cause("cpu")
# names: vacuum|statistics
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres -c autovacuum_naptime=1 -c autovacuum_vacuum_cost_delay=0
pg 'CREATE INDEX ON orders (note)' 'ALTER TABLE orders SET (autovacuum_enabled = off)' \
  'INSERT INTO orders SELECT id, 0, 0, md5(id::text) FROM generate_series(40001, 600000) id' 'VACUUM ANALYZE orders' CHECKPOINT
before_commit 'UPDATE orders SET note = md5(random()::text) WHERE id = :customer::int * 30;'
record_pgbench before --file=shop.sql

pg 'ALTER TABLE orders SET (autovacuum_enabled = on, autovacuum_vacuum_scale_factor = 0, autovacuum_analyze_scale_factor = 0)'
record_pgbench after --file=shop.sql
