#!/usr/bin/env bash
# Protocol compression is turned on.
# expect: cause("cpu")
# names: --mysql-compression
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
record_sysbench before oltp_read_only --range-size=5
record_sysbench after oltp_read_only --range-size=5 --mysql-compression=on
