#!/usr/bin/env bash
# MySQL under point selects from many clients.
# expect: no_change
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mysql
for run in before after; do record_sysbench "$run" oltp_point_select --threads=32; done
