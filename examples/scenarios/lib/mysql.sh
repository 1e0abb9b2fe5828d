#!/usr/bin/env bash
# MariaDB and MySQL under sysbench. Each starts with two tables of 20,000 rows, and commits with no sync.
# shellcheck disable=SC2154,SC2120 # lib.sh sets the variables, and a server's options are optional

login=(--no-defaults "--socket=$work/mysql.sock" --user=root)
client=(mariadb "${login[@]}" --batch --unbuffered sbtest)
connection=("--mysql-socket=$work/mysql.sock")
mysql_options=(--user=root "--socket=$work/mysql.sock" "--pid-file=$work/mysql.pid" "--tmpdir=$work"
  --bind-address=127.0.0.1 --skip-name-resolve --innodb-flush-log-at-trx-commit=0 --innodb-buffer-pool-size=256M)

sql() {
  "${client[@]}" --execute "$1" >/dev/null
}

# serve_mysql COMMAND...: leaves the server's pid in $server, and its port in $port.
serve_mysql() {
  port=$(free_port)
  background "$@" "--port=$port"
  server=$pid
  await mariadb "${login[@]}" --execute 'CREATE DATABASE IF NOT EXISTS sbtest'
}

serve_mariadb() {
  serve_mysql ${server_wrapper:+"${server_wrapper[@]}"} mariadbd --no-defaults "--datadir=$work/mariadb" \
    "${mysql_options[@]}" --skip-grant-tables --innodb-log-file-size=128M "$@"
}

serve_oracle_mysql() {
  serve_mysql "${HOSTPROF_TEST_MYSQL:?scripts/install-test-tools installs MySQL}/bin/mysqld" --no-defaults \
    "--datadir=$work/mysql" "${mysql_options[@]}" --mysqlx=off --skip-log-bin --innodb-redo-log-capacity=256M "$@"
}

make_mariadb() {
  mariadb-install-db --no-defaults "--datadir=$1" --skip-test-db --auth-root-authentication-method=normal \
    >"$work/install.log"
  serve_mariadb
  fill_and_stop
}

make_mysql() {
  "${HOSTPROF_TEST_MYSQL:?scripts/install-test-tools installs MySQL}/bin/mysqld" --no-defaults \
    --initialize-insecure --user=root "--datadir=$1" 2>"$work/install.log"
  serve_oracle_mysql
  sql "CREATE USER root@'127.0.0.1'; GRANT ALL ON *.* TO root@'127.0.0.1'"
  fill_and_stop
}

fill_and_stop() {
  sysbench_words oltp_read_write
  "${words[@]}" prepare >"$work/prepare.log"
  sql 'CREATE TABLE coupons (id INT PRIMARY KEY, code INT, discount INT, KEY by_code (code));
    INSERT INTO coupons SELECT id, id, k FROM sbtest1 WHERE id <= 1000;
    CREATE TABLE totals (id INT PRIMARY KEY, amount BIGINT);
    INSERT INTO totals SELECT id, 0 FROM sbtest1 WHERE id <= 1000;
    ANALYZE TABLE sbtest1, sbtest2, coupons, totals'
  stop TERM
}

warm_up() {
  sql 'SELECT max(pad) FROM sbtest1; SELECT max(pad) FROM sbtest2; SELECT sum(k) FROM sbtest1; SELECT sum(k) FROM sbtest2'
}

# start_mariadb OPTION..., start_mysql OPTION...: the data outlives `stop TERM` and another start.
start_mariadb() {
  [[ -d $work/mariadb ]] || copy_template mariadb "$work/mariadb"
  serve_mariadb "$@"
  warm_up
}

start_mysql() {
  [[ -d $work/mysql ]] || copy_template mysql "$work/mysql"
  serve_oracle_mysql "$@"
  warm_up
}

# sysbench_words TEST OPTION...: leaves the command in $words.
sysbench_words() {
  words=(sysbench "$1" --mysql-user=root "${connection[@]}" --tables=2 --table-size=20000 --rand-type=uniform
    --threads=4 "--time=$seconds" --report-interval=1 "${@:2}")
}

# record_sysbench NAME TEST OPTION...
record_sysbench() {
  sysbench_words "${@:2}"
  record "$1" --pid "$server" -- "${words[@]}" run
}

# also_run TEST SQL: writes load.lua, which is that test with one more statement in each transaction, before its
# commit. Each %d in the statement is one random number from 1 to $keys, or to 1,000.
also_run() {
  cat >"$work/load.lua" <<LUA
require("$1")
local finish = commit
function commit()
  con:query((string.gsub([[$2]], "%%d", sysbench.rand.uniform(1, ${keys:-1000}))))
  finish()
end
LUA
}
