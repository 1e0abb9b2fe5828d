#!/usr/bin/env bash
# The database's cgroup gets a limit on its writes a second.
# expect: cause("fsync|disk")
# names: io.max|cgroup|iops
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

device=$(findmnt --noheadings --output MAJ:MIN --target "$work" | tr -d ' ')
group=/sys/fs/cgroup/hostprof-$$ file=io.max limit="$device wiops=1700"
if [[ -d /sys/fs/cgroup/blkio ]]; then
  group=/sys/fs/cgroup/blkio/hostprof-$$ file=blkio.throttle.write_iops_device limit="$device 1700"
fi
mkdir "$group"
cleanups+=("rmdir $group")

start_mariadb --innodb-flush-log-at-trx-commit=1
echo "$server" >"$group/cgroup.procs"
record_sysbench before oltp_read_write
echo "$limit" >"$group/$file"
record_sysbench after oltp_read_write
