#!/usr/bin/env bash
# MySQL, whose default collation is costlier, takes the place of MariaDB.
# expect: cause("cpu")
# names: version|MariaDB.*MySQL
# names: collation
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
record_sysbench before oltp_read_only
stop KILL
start_mysql
record_sysbench after oltp_read_only
