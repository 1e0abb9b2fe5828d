#!/usr/bin/env bash
# A table of MariaDB gets a trigger that copies each changed row into an audit table.
# expect: cause("cpu")
# names: trigger
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
sql 'CREATE TABLE audit (id BIGINT AUTO_INCREMENT PRIMARY KEY, row_id INT, k INT, c CHAR(120), KEY (row_id))'
record_sysbench before oltp_write_only

for table in sbtest1 sbtest2; do
  sql "CREATE TRIGGER audit_$table AFTER UPDATE ON $table FOR EACH ROW
    INSERT INTO audit (row_id, k, c) VALUES (OLD.id, OLD.k, OLD.c)"
done
record_sysbench after oltp_write_only
