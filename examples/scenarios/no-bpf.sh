#!/usr/bin/env bash
# Durable commits, recorded without eBPF.
# expect: .causes[0].cause == "fsync"
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

start_mariadb --log-bin=binlog
prepare
sysbench_words oltp_update_non_index
record before --no-bpf --pid "$server" -- "${words[@]}" run
sql 'SET GLOBAL innodb_flush_log_at_trx_commit = 1, sync_binlog = 1'
record after --no-bpf --pid "$server" -- "${words[@]}" run
answer diff before.json after.json
