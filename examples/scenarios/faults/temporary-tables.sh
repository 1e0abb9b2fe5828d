#!/usr/bin/env bash
# MariaDB's temporary tables do not fit in memory.
# expect: cause("cpu")
# names: SELECT DISTINCT
# names: tmp_(memory_)?table_size
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
record_sysbench before oltp_read_only
sql 'SET GLOBAL tmp_table_size = 1024'
record_sysbench after oltp_read_only
