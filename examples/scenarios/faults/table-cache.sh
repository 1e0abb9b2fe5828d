#!/usr/bin/env bash
# MariaDB's cache of open tables is too small for its tables.
# expect: cause("cpu")
# names: table_open_cache
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
for number in {3..60}; do
  echo "CREATE TABLE sbtest$number LIKE sbtest1; INSERT INTO sbtest$number SELECT * FROM sbtest1 LIMIT 100;"
done | "${client[@]}"
record_sysbench before oltp_point_select --tables=60 --table-size=100
sql 'SET GLOBAL table_open_cache = 10'
record_sysbench after oltp_point_select --tables=60 --table-size=100
