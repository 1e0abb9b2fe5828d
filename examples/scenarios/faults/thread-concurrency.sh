#!/usr/bin/env bash
# InnoDB admits one thread at a time, and the others sleep and try again.
# expect: cause("lock")
# names: innodb_thread_concurrency
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mysql
record_sysbench before oltp_read_write

sql 'SET GLOBAL innodb_thread_concurrency = 1'
record_sysbench after oltp_read_write
