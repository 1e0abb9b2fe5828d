#!/usr/bin/env bash
# After DBSherlock: another process keeps the disk busy.
# expect: cause("fsync|disk")
# names: \bfio\b|other process
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb --innodb-flush-log-at-trx-commit=1
record_sysbench before oltp_read_write
saturate_disk --iodepth=1 --bs=256k
record_sysbench after oltp_read_write
