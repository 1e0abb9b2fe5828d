#!/usr/bin/env bash
# Redis syncs its log before each reply. Its clients queue, with no thread of their own.
# expect: cause("fsync")
# names: appendfsync
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_redis --appendonly yes --appendfsync no
record_redis before -t set
redis config set appendfsync always
record_redis after -t set
