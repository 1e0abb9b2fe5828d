#!/usr/bin/env bash
# A job of fixed size, with no feed, gets durable commits.
# expect: .judged_by == "elapsed" and cause("fsync")
# names: innodb_flush_log_at_trx_commit|sync_binlog
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb --log-bin=binlog
sql 'CREATE TABLE sbtest.rows (id INT AUTO_INCREMENT PRIMARY KEY)'
load=(mariadb "${login[@]}" --delimiter=// --execute
  "FOR i IN 1..$((seconds * 1000)) DO INSERT INTO sbtest.rows VALUES (); END FOR")
record before --pid "$server" --server mysql://root@ -- "${load[@]}"
sql 'SET GLOBAL innodb_flush_log_at_trx_commit = 1, sync_binlog = 1'
record after --pid "$server" --server mysql://root@ -- "${load[@]}"
