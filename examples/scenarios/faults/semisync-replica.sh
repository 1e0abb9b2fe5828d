#!/usr/bin/env bash
# A semi-synchronous replica syncs its relay log after each event. Both servers are recorded.
# ask: diff --before before.json.gz replica-before.json.gz --after after.json.gz replica-after.json.gz
# expect: cause("network")
# names: replica
# names: fsync.*relay|relay.*fsync|sync_relay_log
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb --log-bin=binlog --server-id=1 --rpl-semi-sync-master-enabled
copy_template mariadb "$work/replica"
background mariadbd --no-defaults "--datadir=$work/replica" "${mysql_options[@]}" "--socket=$work/replica.sock" \
  "--pid-file=$work/replica.pid" --skip-networking --skip-grant-tables --innodb-log-file-size=128M --server-id=2 \
  --relay-log=relay --rpl-semi-sync-slave-enabled
replica=$pid
on_replica=(mariadb --no-defaults "--socket=$work/replica.sock" --execute)
await "${on_replica[@]}" 'DO 1'
"${on_replica[@]}" "CHANGE MASTER TO master_host = '127.0.0.1', master_port = $port, master_user = 'root'; START SLAVE"
for run in before:0 after:1; do
  "${on_replica[@]}" "SET GLOBAL sync_relay_log = ${run#*:}"
  background "$bin/hostprof" record --quiet --output "$RESULTS/replica-${run%:*}.json" --pid "$replica" \
    --socket "$work/replica-feed.sock" --server mysql://root@
  record_sysbench "${run%:*}" oltp_read_write --range-size=400
  stop TERM
done
