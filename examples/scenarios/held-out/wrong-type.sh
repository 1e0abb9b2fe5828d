#!/usr/bin/env bash
# The application compares a text column of MySQL with a number, which keeps it from using the index.
# expect: cause("cpu")
# names: FROM vouchers
# names: scan
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mysql
sql 'CREATE TABLE vouchers (id INT PRIMARY KEY, code VARCHAR(12), discount INT, KEY (code));
  INSERT INTO vouchers SELECT id, id, k FROM sbtest1 WHERE id <= 2500; ANALYZE TABLE vouchers'
also_run oltp_read_write "SELECT discount FROM vouchers WHERE code = '%d'"
record_sysbench before ./load.lua

also_run oltp_read_write 'SELECT discount FROM vouchers WHERE code = %d'
record_sysbench after ./load.lua
