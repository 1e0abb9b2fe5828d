#!/usr/bin/env bash
# The buffer pool is made far smaller than the data, with O_DIRECT.
# expect: .causes[0].cause == "disk"
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

rows=100000
start_mariadb --innodb-flush-method=O_DIRECT
prepare
record_sysbench before oltp_point_select
stop_mariadb
start_mariadb --innodb-flush-method=O_DIRECT --innodb-buffer-pool-size=8M
record_sysbench after oltp_point_select
answer diff before.json after.json
