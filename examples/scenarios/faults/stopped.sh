#!/usr/bin/env bash
# A dip: the server is stopped for 2 s.
# ask: report run.json.gz
# expect: longest_dip | cause("stopped")
# names: stopped
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
(sleep "$((seconds + 1))" && kill -STOP "$server" && sleep 2 && kill -CONT "$server") &
record_sysbench run oltp_read_write "--time=$((2 * seconds + 2))"
