#!/usr/bin/env bash
# Transactions become serializable, and many are rolled back and tried again.
# expect: cause("retries")
# names: retr(y|ie)
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
load=(--file=shop.sql --client=8 --max-tries=100 --define=products=30)
record_pgbench before "${load[@]}"
set_postgres default_transaction_isolation serializable
record_pgbench after "${load[@]}"
