#!/usr/bin/env bash
# Protocol compression is turned on.
# expect: .causes[0] | .cause == "cpu" and any(.evidence[]; test("deflate|libz"))
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

start_mariadb
prepare
record_sysbench before oltp_read_only
record_sysbench after oltp_read_only --mysql-compression=on
answer diff before.json after.json
