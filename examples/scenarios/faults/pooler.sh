#!/usr/bin/env bash
# pgbouncer's pool shrinks from 16 connections to 1.
# expect: cause("pool")
# names: 16 clients
# names: pgbouncer
# names: (1|one) backend
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
echo '"nobody" ""' >users.txt
for run in before:16 after:1; do
  cat >pgbouncer.ini <<INI
[databases]
postgres = host=$PGHOST port=5432
[pgbouncer]
unix_socket_dir = $PGHOST
listen_port = 6432
auth_type = trust
auth_file = users.txt
pool_mode = transaction
default_pool_size = ${run#*:}
INI
  background "${as_nobody[@]}" pgbouncer pgbouncer.ini
  await "${psql[@]}" --port=6432 --command=''
  record_pgbench "${run%:*}" --file=shop.sql --protocol=simple --client=16 --port=6432
  stop TERM
done
