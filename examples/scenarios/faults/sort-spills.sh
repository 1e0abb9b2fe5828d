#!/usr/bin/env bash
# MySQL's sort buffer is made so small that sorts spill to files.
# expect: cause("cpu")
# names: ORDER BY|SELECT (DISTINCT )?c FROM sbtest. WHERE id BETWEEN
# names: merge.passes|spill
# names: sort_buffer_size
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mysql --sort-buffer-size=4M
record_sysbench before oltp_read_only --range-size=500 --distinct-ranges=0
sql 'SET GLOBAL sort_buffer_size = 32768'
record_sysbench after oltp_read_only --range-size=500 --distinct-ranges=0
