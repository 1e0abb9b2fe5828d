#!/usr/bin/env bash
# The buffer pool is made smaller than the data, with O_DIRECT.
# expect: cause("disk")
# names: innodb_buffer_pool_size
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb --innodb-flush-method=O_DIRECT
record_sysbench before oltp_read_only
stop TERM
start_mariadb --innodb-flush-method=O_DIRECT --innodb-buffer-pool-size=8M
record_sysbench after oltp_read_only
