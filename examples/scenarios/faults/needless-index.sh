#!/usr/bin/env bash
# After DBSherlock: a table gets an index that no query uses, on a column that is often written.
# expect: cause("cpu")
# names: needless|new index|index.* (new|added|created)
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
record_sysbench before oltp_update_non_index
sql 'CREATE INDEX needless ON sbtest1 (c)'
record_sysbench after oltp_update_non_index
