#!/usr/bin/env bash
# MariaDB is restarted with a binary log, which it does not sync.
# expect: cause("cpu|lock")
# names: log_bin
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
record_sysbench before oltp_write_only

stop TERM
start_mariadb --log-bin=binlog --binlog-format=row
record_sysbench after oltp_write_only
