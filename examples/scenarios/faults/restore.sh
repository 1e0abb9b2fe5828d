#!/usr/bin/env bash
# After DBSherlock: a table is restored from a dump beside the load.
# expect: cause("neighbour")
# names: INSERT INTO .?restored
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
mariadb-dump "${login[@]}" sbtest sbtest1 | sed s/sbtest1/restored/g >dump.sql
record_sysbench before oltp_read_only
background every 0.3 sql 'source dump.sql'
record_sysbench after oltp_read_only
