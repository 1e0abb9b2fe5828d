#!/usr/bin/env bash
# After DBPA: a table is full of dead rows that await a vacuum.
# expect: cause("cpu")
# names: tasks
# names: dead|vacuum|old row|bloat
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
pg 'CREATE TABLE tasks WITH (autovacuum_enabled = off) AS SELECT id FROM generate_series(1, 100) id' 'ANALYZE tasks'
before_commit 'SELECT count(*) FROM tasks;'
record_pgbench before --file=shop.sql
pg 'INSERT INTO tasks SELECT generate_series(101, 100000)' 'DELETE FROM tasks WHERE id > 100'
record_pgbench after --file=shop.sql
