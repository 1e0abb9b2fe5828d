#!/usr/bin/env bash
# A load of random reads loses its transparent huge pages. The THP mode must not be never.
# expect: cause("cpu|memory")
# names: THP|huge
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

record before -- "$bin/workload" chase-huge-pages "$seconds"
record after -- "$bin/workload" chase-small-pages "$seconds"
