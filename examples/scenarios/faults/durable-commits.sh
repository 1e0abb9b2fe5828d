#!/usr/bin/env bash
# Durable commits and a synced binlog are turned on.
# expect: cause("fsync")
# names: innodb_flush_log_at_trx_commit|sync_binlog
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb --log-bin=binlog --sync-binlog=0
record_sysbench before oltp_update_non_index
sql 'SET GLOBAL innodb_flush_log_at_trx_commit = 1, GLOBAL sync_binlog = 1'
record_sysbench after oltp_update_non_index
