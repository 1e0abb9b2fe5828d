#!/usr/bin/env bash
# All the instruments and consumers of MySQL's performance_schema are turned on.
# expect: cause("cpu")
# names: performance.schema|instrument
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mysql
record_sysbench before oltp_read_write
sql "UPDATE performance_schema.setup_instruments SET enabled = 'YES', timed = 'YES';
  UPDATE performance_schema.setup_consumers SET enabled = 'YES'"
record_sysbench after oltp_read_write
