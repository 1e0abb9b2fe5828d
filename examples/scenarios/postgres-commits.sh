#!/usr/bin/env bash
# PostgreSQL gets synchronous commits.
# expect: .causes[0].cause == "fsync"
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

start_postgres
load=(pgbench --builtin=simple-update --protocol=prepared --client=2 --progress=1 "--time=$seconds")
PGOPTIONS='-c synchronous_commit=off' record before --pid "$server" -- "${load[@]}"
PGOPTIONS='-c synchronous_commit=on' record after --pid "$server" -- "${load[@]}"
answer diff before.json after.json
