#!/usr/bin/env bash
# pgbouncer's pool shrinks from 16 connections to 1.
# expect: cause("pool")
# names: 16 clients
# names: pgbouncer
# names: (1|one) backend
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
for run in before:16 after:1; do
  start_pgbouncer "${run#*:}"
  record_pgbench "${run%:*}" --file=shop.sql --protocol=simple --client=16 --port=6432
  stop TERM
done
