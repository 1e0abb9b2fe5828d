#!/usr/bin/env bash
# A session of MariaDB locks a table each second, and sleeps while it holds the lock.
# expect: cause("lock")
# names: LOCK TABLES sbtest
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
record_sysbench before oltp_read_write
background session 1 'LOCK TABLES sbtest1 WRITE; DO SLEEP(0.25); UNLOCK TABLES;' "${client[@]}"
record_sysbench after oltp_read_write
