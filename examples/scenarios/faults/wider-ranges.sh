#!/usr/bin/env bash
# sysbench's range queries read more rows.
# expect: cause("cpu")
# names: --range-size
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
record_sysbench before oltp_read_only --range-size=100
record_sysbench after oltp_read_only --range-size=160
