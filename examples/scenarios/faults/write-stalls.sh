#!/usr/bin/env bash
# RocksDB gets memtables so small that writers wait for flushes and compactions.
# expect: .causes[0] | any(.evidence[]; test("Compaction|Flush"))
# names: write_buffer_size|max_background_jobs|level0_
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

fill=(db_bench --benchmarks=fillrandom --threads=2 --num=100000000 --value_size=1000 "--duration=$seconds"
  --stats_interval_seconds=1 --stats_interval=1000 --compression_type=none --disable_wal)
record before -- "${fill[@]}" "--db=$work/large" --write_buffer_size=268435456 --max_write_buffer_number=8
rm -r "$work/large"
record after -- "${fill[@]}" "--db=$work/small" --write_buffer_size=1048576 --max_background_jobs=1 \
  --level0_slowdown_writes_trigger=4 --level0_stop_writes_trigger=6
