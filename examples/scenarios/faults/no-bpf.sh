#!/usr/bin/env bash
# Durable commits, recorded without eBPF.
# expect: cause("fsync")
# names: innodb_flush_log_at_trx_commit|sync_binlog
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb --log-bin=binlog
sysbench_words oltp_update_non_index
record before --no-bpf --pid "$server" -- "${words[@]}" run
sql 'SET GLOBAL innodb_flush_log_at_trx_commit = 1, sync_binlog = 1'
record after --no-bpf --pid "$server" -- "${words[@]}" run
