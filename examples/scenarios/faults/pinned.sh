#!/usr/bin/env bash
# The server is pinned to one CPU.
# expect: cause("cpu")
# names: affinity|pinned|cpus_allowed
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
record_sysbench before oltp_read_only
taskset --all-tasks --cpu-list --pid 0 "$server" >/dev/null
record_sysbench after oltp_read_only
