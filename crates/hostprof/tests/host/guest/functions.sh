# shellcheck shell=dash
# What each guest's script starts with. It runs in the directory that is handed back.

ticks() { grep -c '^{"tick":' "$recording" || true; }

await_ticks() {
  local wanted=$(($(ticks) + $1))
  until [ "$(ticks)" -ge "$wanted" ]; do sleep 0.3; done
}

# An emulated machine takes seconds to read the kernel's symbols, and stacks queue behind that.
await_function() {
  for _ in $(seq 120); do
    if grep -q "\"$1\"" "$recording"; then break; fi
    sleep 0.5
  done
  await_ticks 1
}

# Starts `planted` with these arguments, and waits until it is ready.
start_target() {
  rm -f /tmp/input
  mkfifo /tmp/input
  : >target.out
  planted "$@" </tmp/input >target.out &
  target=$!
  exec 3>/tmp/input
  await_lines 1
}

await_lines() {
  until [ "$(wc -l <target.out)" -ge "$1" ]; do kill -0 "$target"; sleep 0.3; done
}

step_target() {
  echo >&3
  await_lines 2
}

stop_target() {
  exec 3>&-
  wait "$target"
}

# Records the target to a file, and waits until the recording has begun.
record() {
  recording=$1
  shift
  hostprof record --quiet --pid "$target" -o "$recording" "$@" 3>&- &
  recorder=$!
  until [ -e "$recording" ]; do kill -0 "$recorder"; sleep 0.3; done
}

stop_recording() {
  kill -TERM "$recorder"
  wait "$recorder"
}
