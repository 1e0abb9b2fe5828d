#!/usr/bin/env bash
# MariaDB's redo log is made too small, so that writers wait for pages to be flushed.
# expect: cause("disk|fsync|lock")
# names: innodb_log_file_size
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb --innodb-log-buffer-size=2M
record_sysbench before oltp_write_only
sql 'SET GLOBAL innodb_log_file_size = 4 * 1024 * 1024'
record_sysbench after oltp_write_only
