#!/usr/bin/env bash
# Two at once: the general log is turned on, and so are durable commits.
# expect: both("cpu"; "fsync")
# names: general.(query.)?log
# names: innodb_flush_log_at_trx_commit
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb --general-log-file=general.log
record_sysbench before oltp_read_write
sql 'SET GLOBAL general_log = 1, GLOBAL innodb_flush_log_at_trx_commit = 1'
record_sysbench after oltp_read_write
