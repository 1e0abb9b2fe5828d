#!/usr/bin/env bash
# What the scenarios share: a scratch directory, private servers, and a way to record a run.
set -euo pipefail

bin=${HOSTPROF_BIN:?run the scenarios through examples/scenarios/run}
seconds=${SECONDS_PER_RUN:-10}
scenarios=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
loads=$scenarios/loads
work=$(mktemp -d /var/tmp/hostprof-scenario.XXXXXX)
cd "$work"
export HOSTPROF_SOCKET=$work/feed.sock
started=()
cleanups=()

finish() {
  local status=$? cleanup
  ((status == 0)) || tail -n 5 "$work"/*.log >&2
  ((${#started[@]} == 0)) || { kill -KILL -- "${started[@]/#/-}"; wait "${started[@]}"; } 2>/dev/null || true
  for cleanup in "${cleanups[@]}"; do eval "$cleanup"; done
  rm -rf "$work"
}
trap finish EXIT

# background COMMAND...: runs in a process group of its own until the scenario ends. Leaves its pid in $pid.
background() {
  set -m
  "$@" </dev/null >>"$work/background.log" 2>&1 &
  pid=$!
  set +m
  started+=("$pid")
}

# stop SIGNAL: ends what was started last.
stop() {
  kill "-$1" "${started[-1]}"
  wait "${started[-1]}" 2>/dev/null || true
  unset 'started[-1]'
}

# await COMMAND...: tries it until it succeeds, for as long as what was started last is alive.
await() {
  local deadline=$((SECONDS + 60))
  until "$@" &>/dev/null; do
    kill -0 "$pid"
    ((SECONDS < deadline))
    sleep 0.05
  done
}

# every SECONDS COMMAND...: repeats it, with that pause.
every() {
  while "${@:2}"; do sleep "$1"; done
}

# session SECONDS TEXT CLIENT...: one session that sends the text again and again, with that pause.
session() {
  every "$1" echo "$2" | "${@:3}" >/dev/null
}

free_port() {
  python3 -I -S -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# copy_template NAME DIRECTORY: a copy of the data that make_NAME writes, which a whole run makes once.
copy_template() {
  if [[ ! -d $TEMPLATES/$1 ]]; then
    "make_$1" "$2"
    cp -a "$2" "$TEMPLATES/$1"
  else
    cp -a "$TEMPLATES/$1" "$2"
  fi
  # Otherwise the first run's syncs would pay for the copy.
  find "$2" -type f -size +1M -exec sync {} +
}

# limit_cpu PID PERCENT: a quota in percent of one CPU, in a new cgroup.
limit_cpu() {
  local group=/sys/fs/cgroup/hostprof-$$ quota=cpu.max
  if [[ -d /sys/fs/cgroup/cpu ]]; then
    group=/sys/fs/cgroup/cpu$(sed -nE 's/^[0-9]+:cpu(,cpuacct)?://p' /proc/self/cgroup)/hostprof-$$
    quota=cpu.cfs_quota_us
  fi
  [[ -d $group ]] || { mkdir "$group" && cleanups+=("rmdir $group"); }
  echo "$1" >"$group/cgroup.procs"
  echo "$(($2 * 1000))" >"$group/$quota"
}

# saturate_disk OPTION...: fio writes to the servers' disk.
saturate_disk() {
  background fio --name=writer "--filename=$work/fio.data" --size=128M --rw=write --bs=1M --direct=1 \
    --ioengine=libaio --time_based --runtime=1h --thread "$@"
}

# record NAME ARGUMENT...: `hostprof record` into NAME.json.
record() {
  "$bin/hostprof" record --quiet --output "$RESULTS/$1.json" "${@:2}" >"$RESULTS/$1.log" 2>&1 ||
    { cat "$RESULTS/$1.log" >&2 && false; }
}

# shellcheck source=examples/scenarios/lib/mysql.sh
source "$scenarios/lib/mysql.sh"
# shellcheck source=examples/scenarios/lib/postgres.sh
source "$scenarios/lib/postgres.sh"
# shellcheck source=examples/scenarios/lib/redis.sh
source "$scenarios/lib/redis.sh"
