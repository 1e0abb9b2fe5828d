#!/usr/bin/env bash
# sysbench's keys go from uniform to Pareto, so that its transactions meet on a few rows.
# expect: cause("lock")
# names: row lock
# names: (UPDATE|DELETE FROM) sbtest
# names: --rand-type
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
record_sysbench before oltp_write_only --threads=8
record_sysbench after oltp_write_only --threads=8 --rand-type=pareto
