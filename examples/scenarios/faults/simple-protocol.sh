#!/usr/bin/env bash
# pgbench sends its statements as text, in place of prepared ones.
# expect: cause("cpu")
# names: pars|plann
# names: -M|--protocol
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_postgres
record_pgbench before --file=shop.sql --define=range=6000
record_pgbench after --file=shop.sql --define=range=6000 --protocol=simple
