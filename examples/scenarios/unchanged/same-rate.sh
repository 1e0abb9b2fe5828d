#!/usr/bin/env bash
# MariaDB at a fixed rate.
# expect: no_change
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
for run in before after; do record_sysbench "$run" oltp_read_write --rate=500; done
