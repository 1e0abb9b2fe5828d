#!/usr/bin/env bash
# A dip: FLUSH TABLES WITH READ LOCK is held for 3 s.
# ask: report run.json.gz
# expect: longest_dip | cause("lock")
# names: FLUSH TABLES
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
(sleep "$((seconds + 1))" && sql 'FLUSH TABLES WITH READ LOCK; DO SLEEP(3)') &
record_sysbench run oltp_read_write "--time=$((2 * seconds + 3))"
