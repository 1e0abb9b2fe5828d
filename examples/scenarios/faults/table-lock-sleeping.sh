#!/usr/bin/env bash
# Under a fixed rate, a session of PostgreSQL locks a table each second, and sleeps while it holds the lock.
# expect: cause("lock")
# names: LOCK TABLE products
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
record_pgbench before --file=shop.sql --rate=1000
background session 1 'BEGIN; LOCK TABLE products; SELECT pg_sleep(0.2); COMMIT;' "${psql[@]}"
record_pgbench after --file=shop.sql --rate=1000
