#!/usr/bin/env bash
# A proxy is put between client and server, and recorded with the server.
# expect: cause("cpu")
# names: socat
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
record_sysbench before oltp_read_only --range-size=200

background socat "UNIX-LISTEN:$work/proxy.sock,fork" "UNIX-CONNECT:$work/mysql.sock"
await test -S "$work/proxy.sock"
connection=("--mysql-socket=$work/proxy.sock")
sysbench_words oltp_read_only --range-size=200
record after --pid "$server" "$pid" -- "${words[@]}" run
