#!/usr/bin/env bash
# Under a fixed rate, a session locks a table briefly each second.
# expect: cause("lock")
# names: lock on products|products.*lock|lock.*products
# names: LOCK TABLE products
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
record_pgbench before --file=shop.sql --rate=1000
background session 1 'BEGIN; LOCK TABLE products; SELECT count(*) FROM generate_series(1, 500000); COMMIT;' "${psql[@]}"
record_pgbench after --file=shop.sql --rate=1000
