#!/usr/bin/env bash
# The application starts to store a long text with each event, which PostgreSQL compresses.
# expect: cause("cpu")
# names: INSERT INTO events
# names: compress|large values|toast
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
sed -i 's/md5(random()::text)/repeat(md5(random()::text), :repeats)/' shop.sql
record_pgbench before --file=shop.sql --define=repeats=1
record_pgbench after --file=shop.sql --define=repeats=400
