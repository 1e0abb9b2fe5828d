#!/usr/bin/env bash
# After DBPA's lock waits: the clients update a few rows, and hold the locks while they think.
# expect: cause("lock")
# names: row lock
# names: UPDATE products
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
before_commit '\\\\sleep 1 ms'
record_pgbench before --file=shop.sql --client=8
record_pgbench after --file=shop.sql --client=8 --define=products=4
