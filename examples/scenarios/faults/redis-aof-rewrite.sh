#!/usr/bin/env bash
# Redis rewrites its append-only file whenever it has grown a little.
# expect: cause("cpu|memory|fsync|disk")
# names: auto.aof.rewrite
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_redis --appendonly yes --auto-aof-rewrite-percentage 0 --auto-aof-rewrite-min-size 1mb
redis debug populate 300000
record_redis before -t set -P 8

redis config set auto-aof-rewrite-percentage 100
record_redis after -t set -P 8
