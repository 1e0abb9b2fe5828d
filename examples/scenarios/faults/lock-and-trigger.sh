#!/usr/bin/env bash
# Two at once: a session locks a table now and then, and another table gets a trigger.
# expect: both("lock"; "cpu")
# names: LOCK TABLE customers
# names: trigger|INSERT INTO events
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
record_pgbench before --file=shop.sql
pg "CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS
  'BEGIN FOR i IN 1..40 LOOP NEW.note := md5(NEW.note); END LOOP; RETURN NEW; END'" \
  'CREATE TRIGGER audit BEFORE INSERT ON events FOR EACH ROW EXECUTE FUNCTION audit()'
background session 0.5 'BEGIN; LOCK TABLE customers; SELECT pg_sleep(0.06); COMMIT;' "${psql[@]}"
record_pgbench after --file=shop.sql
