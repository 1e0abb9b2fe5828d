#!/usr/bin/env bash
# The client pauses before each transaction.
# expect: cause("client")
# names: between requests|think|waits for its clients
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

cat >thinking.lua <<'LUA'
require("oltp_read_only")
ffi.cdef("int usleep(unsigned int);")
local transaction = event
function event()
  ffi.C.usleep(400)
  transaction()
end
LUA

start_mariadb
record_sysbench before oltp_read_only --threads=1
record_sysbench after ./thinking.lua --threads=1
