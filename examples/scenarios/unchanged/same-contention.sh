#!/usr/bin/env bash
# PostgreSQL with durable commits, and hot rows on both sides.
# expect: no_change
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres -c synchronous_commit=on
for run in before after; do record_pgbench "$run" --file=shop.sql --client=8 --define=products=10; done
