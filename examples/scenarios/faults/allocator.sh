#!/usr/bin/env bash
# A load that does little but malloc moves from jemalloc to a single glibc arena.
# expect: cause("allocator")
# names: MALLOC_ARENA_MAX|jemalloc|LD_PRELOAD
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

record before -- env LD_PRELOAD=libjemalloc.so.2 "$bin/workload" allocate "$seconds"
record after -- env MALLOC_ARENA_MAX=1 "$bin/workload" allocate "$seconds"
