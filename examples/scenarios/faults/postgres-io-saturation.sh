#!/usr/bin/env bash
# After DBPA: another process saturates the disk that commits are synced to.
# expect: cause("fsync|disk")
# names: \bfio\b|other process
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres -c synchronous_commit=on
record_pgbench before --file=shop.sql
saturate_disk --iodepth=4
record_pgbench after --file=shop.sql
