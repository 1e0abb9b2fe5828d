#!/usr/bin/env bash
# A migration rebuilds one of the load's tables in MySQL, again and again, with a copy that blocks its writers.
# expect: cause("lock")
# names: ALTER TABLE
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mysql
record_sysbench before oltp_read_write --mysql-ignore-errors=1213,1412

background session 1.5 'ALTER TABLE sbtest2 ENGINE = InnoDB, ALGORITHM = COPY;' "${client[@]}"
record_sysbench after oltp_read_write --mysql-ignore-errors=1213,1412
