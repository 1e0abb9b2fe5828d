#!/usr/bin/env bash
# Two at once: every statement goes to the slow log, and the binlog is synced at each commit.
# expect: both("cpu"; "fsync")
# names: slow.(query.)?log|long_query_time
# names: binlog
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb --log-bin=binlog --slow-query-log-file=slow.log --long-query-time=0
record_sysbench before oltp_read_write --range-size=400
sql 'SET GLOBAL slow_query_log = 1, GLOBAL sync_binlog = 1'
record_sysbench after oltp_read_write --range-size=400
