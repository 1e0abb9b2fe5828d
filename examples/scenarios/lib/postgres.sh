#!/usr/bin/env bash
# PostgreSQL under pgbench. It starts with the tables of loads/schema.sql, and commits with no sync.
# shellcheck disable=SC2154,SC2120 # lib.sh sets the variables, and a server's options are optional

as_nobody=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
postgres_programs=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
psql=("$postgres_programs/psql" --no-psqlrc --quiet --set=ON_ERROR_STOP=1)
pgbench=("$postgres_programs/pgbench" --no-vacuum --protocol=prepared --client=4 --jobs=2 --define=range=100
  --define=products=5000)

pg() {
  "${psql[@]}" "${@/#/--command=}" >/dev/null
}

# set_postgres NAME VALUE
set_postgres() {
  pg "ALTER SYSTEM SET $1 = '$2'" 'SELECT pg_reload_conf()'
}

# serve_postgres DIRECTORY PORT OPTION...
serve_postgres() {
  "${as_nobody[@]}" "$postgres_programs/pg_ctl" start -s -D "$1" -l "$1/log" -o "-k $PGHOST -h '' -p $2 ${*:3}"
  cleanups+=("[[ ! -f $1/postmaster.pid ]] || stop_postgres $1 immediate")
}

# stop_postgres DIRECTORY MODE
stop_postgres() {
  "${as_nobody[@]}" "$postgres_programs/pg_ctl" stop -s -D "$1" -m "$2"
}

make_postgres() {
  "${as_nobody[@]}" "$postgres_programs/initdb" --no-sync --auth=trust --locale=C.UTF-8 "$1" >"$work/install.log"
  echo 'synchronous_commit = off' >>"$1/postgresql.conf"
  serve_postgres "$1" 5432
  "${psql[@]}" <"$loads/schema.sql"
  stop_postgres "$1" fast
}

# start_postgres OPTION...: leaves its pid in $server. If it runs already, it is restarted.
start_postgres() {
  export PGHOST=$work/postgres PGUSER=nobody PGDATABASE=postgres
  if [[ -d $PGHOST ]]; then
    stop_postgres "$PGHOST/data" fast
  else
    chmod go+x "$work"
    install -d -o nobody "$PGHOST"
    copy_template postgres "$PGHOST/data"
    cp "$loads"/*.sql "$work"
  fi
  serve_postgres "$PGHOST/data" 5432 "$@"
  server=$(head -1 "$PGHOST/data/postmaster.pid")
}

# start_pgbouncer POOL_SIZE: listens on port 6432, and leaves its pid in $pid.
start_pgbouncer() {
  echo '"nobody" ""' >users.txt
  cat >pgbouncer.ini <<INI
[databases]
postgres = host=$PGHOST port=5432
[pgbouncer]
unix_socket_dir = $PGHOST
listen_port = 6432
auth_type = trust
auth_file = users.txt
pool_mode = transaction
default_pool_size = $1
INI
  background "${as_nobody[@]}" pgbouncer pgbouncer.ini
  await "${psql[@]}" --port=6432 --command=''
}

# add_accounts SCALE: pgbench's own tables.
add_accounts() {
  "$postgres_programs/pgbench" --initialize --quiet "--scale=$1" 2>"$work/prepare.log"
  pg CHECKPOINT
}

# record_pgbench NAME OPTION...
record_pgbench() {
  record "$1" --pid "$server" -- "${pgbench[@]}" --progress=1 "--time=$seconds" "${@:2}"
}

# before_commit TEXT: adds a line to the transaction of shop.sql.
before_commit() {
  sed -i "/^COMMIT/i $1" "$work/shop.sql"
}
