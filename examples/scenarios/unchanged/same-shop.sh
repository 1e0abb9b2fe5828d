#!/usr/bin/env bash
# PostgreSQL under a mix of statements.
# expect: no_change
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
for run in before after; do record_pgbench "$run" --file=shop.sql; done
