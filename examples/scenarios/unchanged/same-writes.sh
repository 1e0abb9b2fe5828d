#!/usr/bin/env bash
# MariaDB under reads and durable writes.
# expect: no_change
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb --innodb-flush-log-at-trx-commit=1
for run in before after; do record_sysbench "$run" oltp_read_write; done
