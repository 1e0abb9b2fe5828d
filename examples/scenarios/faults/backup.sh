#!/usr/bin/env bash
# After DBSherlock: mysqldump backs the database up, and locks its tables as it does by default.
# expect: cause("lock")
# names: mysqldump
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mysql
record_sysbench before oltp_read_write
background every 0.5 "$HOSTPROF_TEST_MYSQL/bin/mysqldump" "${login[@]}" --set-gtid-purged=off \
  --result-file=/dev/null sbtest
record_sysbench after oltp_read_write
