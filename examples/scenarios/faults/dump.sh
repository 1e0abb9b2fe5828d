#!/usr/bin/env bash
# A dump runs beside the load.
# expect: cause("neighbour")
# names: mariadb-dump
# names: SELECT .*FROM .?archive
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
sql 'CREATE TABLE archive AS SELECT a.* FROM sbtest1 a, seq_1_to_5'
record_sysbench before oltp_read_write
background every 0.08 mariadb-dump "${login[@]}" --single-transaction --result-file=/dev/null sbtest archive
record_sysbench after oltp_read_write
