#!/usr/bin/env bash
# All clients of PostgreSQL update one row, and hold its lock while they think.
# expect: .causes[0] | .cause == "lock" and any(.evidence[]; test("Lock:"))
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

start_postgres -c synchronous_commit=off
cat >"$work/update.sql" <<'END'
\set account random(1, :accounts)
BEGIN;
UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid = :account;
\sleep 1 ms
COMMIT;
END
load=(pgbench "--file=$work/update.sql" --client=8 --progress=1 "--time=$seconds")
record before --pid "$server" -- "${load[@]}" --define=accounts=100000
record after --pid "$server" -- "${load[@]}" --define=accounts=1
answer diff before.json after.json
