#!/usr/bin/env bash
# A dip: the server is stopped for 2 s.
# expect: .dips | max_by(.end_s - .start_s) | .causes[0].cause == "stopped"
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

start_mariadb
prepare
(sleep "$seconds" && kill -STOP "$server" && sleep 2 && kill -CONT "$server") &
record_sysbench run oltp_read_write "--time=$((2 * seconds + 2))"
answer report run.json
