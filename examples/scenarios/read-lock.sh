#!/usr/bin/env bash
# A dip: FLUSH TABLES WITH READ LOCK is held for 3 s.
# expect: .dips | max_by(.end_s - .start_s) | .causes[0].cause == "lock"
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

start_mariadb
prepare
(sleep "$seconds" && sql 'FLUSH TABLES WITH READ LOCK; DO SLEEP(3)') &
record_sysbench run oltp_read_write "--time=$((2 * seconds + 3))"
answer report run.json
