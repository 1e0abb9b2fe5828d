#!/usr/bin/env bash
# Protocol compression is turned on.
# expect: cause("cpu")
# names: --mysql-compression
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
load=(--range-size=2000 --{simple,order,distinct}-ranges=0)
record_sysbench before oltp_read_only "${load[@]}"
record_sysbench after oltp_read_only "${load[@]}" --mysql-compression=on
