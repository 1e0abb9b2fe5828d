#!/usr/bin/env bash
# MariaDB gets a monitor that reads its status each second.
# expect: no_change
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
record_sysbench before oltp_read_write
background session 1 'SHOW GLOBAL STATUS;' "${client[@]}"
record_sysbench after oltp_read_write
