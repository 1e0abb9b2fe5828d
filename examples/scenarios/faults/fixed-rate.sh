#!/usr/bin/env bash
# Durable commits under a load at a fixed rate, so that only latency moves.
# expect: .judged_by == "latency" and cause("fsync")
# names: innodb_flush_log_at_trx_commit|sync_binlog
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb --log-bin=binlog
record_sysbench before oltp_update_non_index --rate=500
sql 'SET GLOBAL innodb_flush_log_at_trx_commit = 1, sync_binlog = 1'
record_sysbench after oltp_update_non_index --rate=500
