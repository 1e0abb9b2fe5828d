#!/usr/bin/env bash
# After DBSherlock: a session flushes the logs and the tables again and again.
# expect: cause("lock")
# names: FLUSH
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb --log-bin=binlog
record_sysbench before oltp_read_write
background session 0.06 'FLUSH LOGS; FLUSH TABLES sbtest1, sbtest2;' "${client[@]}"
record_sysbench after oltp_read_write
