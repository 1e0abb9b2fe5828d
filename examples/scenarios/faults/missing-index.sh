#!/usr/bin/env bash
# An index is dropped behind one of ten statements.
# expect: cause("cpu")
# names: SELECT discount FROM coupons
# names: scan
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
record_pgbench before --file=shop.sql
pg 'DROP INDEX coupons_by_code'
record_pgbench after --file=shop.sql
