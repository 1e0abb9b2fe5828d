#!/usr/bin/env bash
# After DBSherlock: every transaction updates the same row of totals, where each had its own.
# expect: cause("lock")
# names: row lock
# names: UPDATE totals
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mysql --innodb-flush-log-at-trx-commit=1
also_run oltp_write_only 'UPDATE totals SET amount = amount + 1 WHERE id = %d'
record_sysbench before ./load.lua --threads=6
keys=1 also_run oltp_write_only 'UPDATE totals SET amount = amount + 1 WHERE id = %d'
record_sysbench after ./load.lua --threads=6
