#!/usr/bin/env bash
# After DBPA: shared_buffers is far smaller than the data, which is read from the page cache.
# expect: cause("cpu|disk")
# names: shared_buffers
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
record_pgbench before --file=shop.sql
start_postgres -c shared_buffers=1MB
record_pgbench after --file=shop.sql
