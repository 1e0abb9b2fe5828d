#!/usr/bin/env bash
# The database's cgroup gets a quota of one CPU.
# expect: cause("throttled")
# names: quota
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
limit_cpu "$server" "$((100 * $(nproc)))"
record_sysbench before oltp_read_only
limit_cpu "$server" 100
record_sysbench after oltp_read_only
