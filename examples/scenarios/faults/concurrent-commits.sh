#!/usr/bin/env bash
# After DBPA: each statement commits by itself, so that many sessions commit at once.
# expect: cause("fsync")
# names: commit
# names: fsync|WAL
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres -c synchronous_commit=on
record_pgbench before --file=shop.sql --client=8
sed -i '/^BEGIN/d; /^COMMIT/d' shop.sql
record_pgbench after --file=shop.sql --client=8
