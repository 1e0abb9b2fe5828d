#!/usr/bin/env bash
# After DBSherlock's CPU saturation: busy processes start beside the database.
# expect: cause("neighbour")
# names: sha256sum
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
record_sysbench before oltp_read_only
for _ in $(seq $((($(nproc) + 1) / 2))); do background sha256sum /dev/zero; done
record_sysbench after oltp_read_only
