# shellcheck shell=dash disable=SC2154 # It follows functions.sh.
thp=/sys/kernel/mm/transparent_hugepage
echo madvise >$thp/enabled
echo madvise >$thp/defrag
echo advise >$thp/shmem_enabled
echo 8 >/proc/sys/vm/nr_hugepages

for kind in private shared shared-hugetlb; do
  # Children would have their own copies of private memory.
  start_target memory $kind 16 8 "$([ $kind = private ] && echo 0 || echo 2)"
  hostprof record --quiet --no-bpf --duration 100ms --pid "$target" -o $kind.json
  cat "/proc/$target/smaps_rollup" >$kind.smaps
  stop_target
done

echo 0 >/proc/sys/vm/nr_hugepages
echo 0 >/proc/sys/vm/compaction_proactiveness
echo 0 >/proc/sys/vm/watermark_boost_factor
echo 100 >$thp/khugepaged/scan_sleep_millisecs
echo 100 >$thp/khugepaged/alloc_sleep_millisecs
start_target fragment $(($(awk '/MemFree/ { print $2 }' /proc/meminfo) / 1024 - 56)) 80
record fragmented.json --interval 500ms
cat /proc/vmstat >before
step_target
until [ "$(cat $thp/khugepaged/pages_collapsed)" -ge 4 ]; do sleep 0.3; done
echo never >$thp/enabled
cat /proc/vmstat >after
await_function touch
stop_recording
stop_target
