#!/usr/bin/env bash
# A synchronous standby applies each commit a millisecond late.
# expect: cause("network")
# names: standby
# names: record
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
"${as_nobody[@]}" "$postgres_programs/pg_basebackup" --pgdata="$PGHOST/standby" --write-recovery-conf \
  --checkpoint=fast --no-sync
serve_postgres "$PGHOST/standby" 5433 -c fsync=off
set_postgres synchronous_standby_names '*'
set_postgres synchronous_commit remote_apply
record_pgbench before --file=shop.sql --define=range=3000
PGPORT=5433 set_postgres recovery_min_apply_delay 1ms
record_pgbench after --file=shop.sql --define=range=3000
