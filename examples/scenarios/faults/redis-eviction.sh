#!/usr/bin/env bash
# Redis reaches maxmemory, and evicts a key for most writes.
# expect: cause("cpu")
# names: evict|maxmemory
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_redis --maxmemory-policy allkeys-lru
record_redis before -t set -P 8
redis config set maxmemory 3mb
record_redis after -t set -P 8
