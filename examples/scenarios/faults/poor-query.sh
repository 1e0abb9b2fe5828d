#!/usr/bin/env bash
# After DBSherlock: one statement is rewritten so that it cannot use its index.
# expect: cause("cpu")
# names: FROM coupons
# names: scan
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mysql
also_run oltp_read_only 'SELECT discount FROM coupons WHERE code = %d'
record_sysbench before ./load.lua --range-selects=off
also_run oltp_read_only 'SELECT discount FROM coupons WHERE code + 0 = %d'
record_sysbench after ./load.lua --range-selects=off
