#!/usr/bin/env bash
# The client pauses for a millisecond before each query.
# expect: .causes[0].cause == "client"
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

cat >"$work/thinking.lua" <<'LUA'
require("oltp_point_select")
ffi.cdef("int usleep(unsigned int);")
local query = event
function event()
  ffi.C.usleep(1000)
  query()
end
LUA

start_mariadb
prepare
record_sysbench before oltp_point_select
record_sysbench after "$work/thinking.lua"
answer diff before.json after.json
