#!/usr/bin/env bash
# sysbench opens a connection for each transaction.
# expect: cause("cpu")
# names: connecting|connections
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
record_sysbench before "$loads/reconnect.lua" --point-selects=20
record_sysbench after "$loads/reconnect.lua" --point-selects=20 --reconnect=1
