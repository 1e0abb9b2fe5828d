#!/usr/bin/env bash
# Two at once: a busy process starts, and an index is dropped.
# expect: both("neighbour"; "cpu")
# names: sha256sum
# names: coupons
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
also_run oltp_read_only 'SELECT discount FROM coupons WHERE code = %d'
record_sysbench before ./load.lua
sql 'DROP INDEX by_code ON coupons'
background nice -n 3 sha256sum /dev/zero
record_sysbench after ./load.lua
