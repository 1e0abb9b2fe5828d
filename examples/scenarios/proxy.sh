#!/usr/bin/env bash
# A proxy is put between client and server, and recorded with the server.
# expect: .causes[0] | .cause == "cpu" and any(.evidence[]; test("by program: socat"))
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

start_mariadb
prepare
record_sysbench before oltp_point_select

port=$(free_port)
background socat "TCP-LISTEN:$port,bind=127.0.0.1,fork,nodelay" "UNIX-CONNECT:$work/mariadb.sock"
connection=(--mysql-host=127.0.0.1 "--mysql-port=$port")
sysbench_words oltp_point_select
record after --pid "$server" "$pid" -- "${words[@]}" run
answer diff before.json after.json
