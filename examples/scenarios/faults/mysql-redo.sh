#!/usr/bin/env bash
# MySQL's redo log is made too small, so that writers wait for pages to be flushed.
# expect: cause("disk|fsync|lock")
# names: innodb_redo_log_capacity
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mysql
record_sysbench before oltp_write_only
sql 'SET GLOBAL innodb_redo_log_capacity = 8 * 1024 * 1024'
record_sysbench after oltp_write_only
