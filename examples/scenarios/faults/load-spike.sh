#!/usr/bin/env bash
# After DBSherlock: more clients arrive, at a higher rate.
# expect: cause("cpu")
# names: --rate|--threads
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mariadb
record_sysbench before oltp_read_only --rate=400
record_sysbench after oltp_read_only --rate=1600 --threads=32
