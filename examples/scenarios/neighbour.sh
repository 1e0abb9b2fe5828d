#!/usr/bin/env bash
# Busy processes start beside the database.
# expect: .causes[0] | .cause == "neighbour" and any(.evidence[]; test("sha256sum"))
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

start_mariadb
prepare
record_sysbench before oltp_read_only
for _ in $(seq $((4 * $(nproc)))); do background sha256sum /dev/zero; done
record_sysbench after oltp_read_only
answer diff before.json after.json
