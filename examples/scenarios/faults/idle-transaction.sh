#!/usr/bin/env bash
# A session of MySQL updates rows that the load needs, and sits idle before it commits.
# expect: cause("lock")
# names: UPDATE totals SET amount = \?
# names: idle
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mysql
also_run oltp_read_write 'UPDATE totals SET amount = amount + 1 WHERE id = %d'
record_sysbench before ./load.lua
reset_totals() {
  while echo 'BEGIN; UPDATE totals SET amount = 0;' && sleep 0.1 && echo 'COMMIT;'; do sleep 0.3; done | "${client[@]}"
}
background reset_totals
record_sysbench after ./load.lua
