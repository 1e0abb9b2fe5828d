// SPDX-License-Identifier: MIT OR Apache-2.0 OR GPL-2.0-only
// Latency of block requests, and the pauses that the kernel imposes on writers of dirty pages.
#include "kernel.h"

#include "block.layout.h"

struct gendisk {
    char disk_name[32];
} KERNEL;
struct request_queue {
    struct gendisk *disk;
} KERNEL;
struct request {
    struct request_queue *q;
    unsigned int cmd_flags, __data_len;
    u64 start_time_ns;
} KERNEL;

enum { REQ_OP_MASK = 0xff };

MAP(latencies, BPF_MAP_TYPE_PERCPU_HASH, struct Queue, struct Latencies, 1, 0);
MAP(runs, BPF_MAP_TYPE_PERCPU_ARRAY, u32, u64, 1, 0);
MAP(paused_jiffies, BPF_MAP_TYPE_PERCPU_ARRAY, u32, u64, 1, 0);

static const struct Latencies none;

// The kernel stamps each request for /proc/diskstats, so nothing has to be kept from its start.
SEC("tp_btf/block_rq_complete")
int on_complete(u64 *arguments) {
    struct request *request = (struct request *)arguments[0];
    u32 bytes = arguments[2];
    count_run(&runs);
    u64 start = request->start_time_ns, now = bpf_ktime_get_ns();
    // The kernel numbers reads, writes and flushes as we do.
    struct Queue queue = {.request = request->cmd_flags & REQ_OP_MASK};
    if (queue.request > REQUEST_FLUSH || !start || now < start)
        return 0;
    // A request can complete in parts, and a write completes once more, empty, after its flush.
    if (queue.request != REQUEST_FLUSH && (!bytes || bytes < request->__data_len))
        return 0;
    // The kernel leaves zeros after the name.
    __builtin_memcpy(queue.disk, __builtin_assume_aligned(request->q->disk->disk_name, 4), sizeof queue.disk);
    if (!queue.disk[0])
        return 0;

    struct Latencies *row = bpf_map_lookup_elem(&latencies, &queue);
    if (!row) {
        bpf_map_update_elem(&latencies, &queue, &none, BPF_NOEXIST);
        row = bpf_map_lookup_elem(&latencies, &queue);
        if (!row)
            return 0;
    }
    u64 bucket = bucket_of((now - start) < 1024 ? 1024 : now - start) - FIRST_BUCKET;
    OPAQUE(bucket);
    if (bucket >= BUCKETS)
        bucket = BUCKETS - 1;
    row->counts[bucket]++;
    return 0;
}

static __always_inline int add_pause(s64 jiffies) {
    u64 *total = element(&paused_jiffies, 0);
    if (total && jiffies > 0)
        *total += jiffies;
    return 0;
}

// The tracepoint had twelve arguments before Linux 6.15. This does not load where it has eight.
SEC("tp_btf/balance_dirty_pages")
int on_pause_of_twelve(u64 *arguments) {
    return add_pause(arguments[10]);
}

SEC("tp_btf/balance_dirty_pages")
int on_pause_of_eight(u64 *arguments) {
    return add_pause(arguments[6]);
}
