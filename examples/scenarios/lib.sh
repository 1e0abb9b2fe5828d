#!/usr/bin/env bash
# What the scenarios share: a scratch directory, private servers, and a way to record a run.
set -euo pipefail

bin=${HOSTPROF_BIN:?run the scenarios through examples/scenarios/run}
seconds=${SECONDS_PER_RUN:-10}
work=$(mktemp -d /var/tmp/hostprof-scenario.XXXXXX)
export HOSTPROF_SOCKET=$work/feed.sock
started=()
cleanups=()

finish() {
  local cleanup
  ((${#started[@]} == 0)) || { kill -KILL "${started[@]}" && wait "${started[@]}"; } 2>/dev/null || true
  for cleanup in "${cleanups[@]}"; do eval "$cleanup"; done
  rm -rf "$work"
}
trap finish EXIT

# background COMMAND...: runs until the scenario ends, and leaves its pid in $pid.
background() {
  "$@" >>"$work/background.log" 2>&1 &
  pid=$!
  started+=("$pid")
}

free_port() {
  python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

sql() {
  mariadb --no-defaults --socket="$work/mariadb.sock" --user=root --batch --execute "$1"
}

# start_mariadb OPTION...: leaves its pid in $server. Its data outlives a restart.
# shellcheck disable=SC2120 # the options are optional
start_mariadb() {
  local options=(--no-defaults "--datadir=$work/data" --innodb-log-file-size=256M)
  [[ -d $work/data ]] || mariadb-install-db "${options[@]}" --skip-test-db >"$work/install.log"
  background ${server_wrapper:+"${server_wrapper[@]}"} mariadbd "${options[@]}" --user=root --skip-grant-tables \
    --socket="$work/mariadb.sock" --skip-networking --innodb-flush-log-at-trx-commit=0 \
    --innodb-buffer-pool-size=512M "$@"
  server=$pid
  until sql 'CREATE DATABASE IF NOT EXISTS sbtest' 2>/dev/null; do
    kill -0 "$server"
    sleep 0.1
  done
}

stop_mariadb() {
  kill "$server"
  wait "$server"
  unset 'started[-1]'
}

# start_postgres OPTION...: leaves its pid in $server, with pgbench's tables loaded.
# shellcheck disable=SC2120 # the options are optional
start_postgres() {
  local programs as_nobody=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
  programs=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
  export PGHOST=$work/postgres PGUSER=nobody PGDATABASE=postgres
  chmod go+x "$work"
  install -d -o nobody "$PGHOST"
  cd "$work"
  "${as_nobody[@]}" "$programs/initdb" --no-sync --auth=trust "$PGHOST/data" >"$work/install.log"
  "${as_nobody[@]}" "$programs/pg_ctl" start -s -D "$PGHOST/data" -l "$PGHOST/log" -o "-k $PGHOST -h '' $*"
  cleanups+=("${as_nobody[*]} $programs/pg_ctl stop -s -m immediate -D $PGHOST/data")
  server=$(head -1 "$PGHOST/data/postmaster.pid")
  pgbench --initialize --quiet --scale=10 2>"$work/prepare.log"
}

connection=("--mysql-socket=$work/mariadb.sock")
rows=20000

# sysbench_words TEST OPTION...: leaves the command in $words.
sysbench_words() {
  words=(sysbench "$1" --mysql-user=root "${connection[@]}" --tables=4 "--table-size=$rows" --rand-type=uniform
    --threads=8 "--time=$seconds" --report-interval=1 "${@:2}")
}

prepare() {
  sysbench_words oltp_read_write --threads=4
  "${words[@]}" prepare >"$work/prepare.log"
}

# record NAME ARGUMENT...: `hostprof record` into NAME.json.
record() {
  "$bin/hostprof" record --quiet --output "$work/$1.json" "${@:2}" >"$work/$1.log" 2>&1 ||
    { cat "$work/$1.log" >&2 && false; }
}

# record_sysbench NAME TEST OPTION...
record_sysbench() {
  sysbench_words "${@:2}"
  record "$1" --pid "$server" -- "${words[@]}" run
}

# answer ARGUMENT...: runs hostprof among the recordings, and keeps its JSON for the runner.
answer() {
  cd "$work"
  "$bin/hostprof" "$@"
  "$bin/hostprof" "$@" --format json >"$RESULTS/answer.json"
  cp ./*.json "$RESULTS"
}
