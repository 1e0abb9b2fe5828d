#!/usr/bin/env bash
# The application's advisory lock, which was one for each customer, becomes one for all.
# expect: cause("lock")
# names: advisory
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres -c synchronous_commit=on
before_commit 'SELECT pg_advisory_xact_lock(:customer::int % :locks::int);'
record_pgbench before --file=shop.sql --client=8 --define=locks=20000
record_pgbench after --file=shop.sql --client=8 --define=locks=1
