#!/usr/bin/env bash
# The database's cgroup gets a quota of a quarter of a CPU.
# expect: .causes[0].cause == "throttled"
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

if [[ -d /sys/fs/cgroup/cpu ]]; then
  group=/sys/fs/cgroup/cpu/hostprof-$$ quota=cpu.cfs_quota_us
else
  group=/sys/fs/cgroup/hostprof-$$ quota=cpu.max
fi
mkdir "$group"
cleanups+=("rmdir $group")

start_mariadb
echo "$server" >"$group/cgroup.procs"
prepare
record_sysbench before oltp_read_only
echo 25000 >"$group/$quota"
record_sysbench after oltp_read_only
answer diff before.json after.json
