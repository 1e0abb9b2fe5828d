#!/usr/bin/env bash
# The query cache, with its one mutex, is turned on under many clients.
# expect: cause("lock")
# names: query.cache
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb --query-cache-type=1 --query-cache-size=0
record_sysbench before oltp_point_select --threads=128 --db-ps-mode=disable
sql 'SET GLOBAL query_cache_size = 1024 * 1024'
record_sysbench after oltp_point_select --threads=128 --db-ps-mode=disable
