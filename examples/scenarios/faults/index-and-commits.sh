#!/usr/bin/env bash
# Two at once: an index is dropped, and commits become synchronous.
# expect: both("cpu"; "fsync")
# names: coupons
# names: synchronous_commit
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
record_pgbench before --file=shop.sql --define=range=12000 --client=2
pg 'DROP INDEX coupons_by_code'
set_postgres synchronous_commit on
record_pgbench after --file=shop.sql --define=range=12000 --client=2
