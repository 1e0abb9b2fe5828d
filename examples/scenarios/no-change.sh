#!/usr/bin/env bash
# Nothing is changed, in four interleaved runs a side.
# expect: .verdict == "same" or .verdict == "inconclusive"
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

start_mariadb
prepare
for name in before1 after1 after2 before2 after3 before3 before4 after4; do
  record_sysbench "$name" oltp_read_only
done
answer diff --before before{1..4}.json --after after{1..4}.json
