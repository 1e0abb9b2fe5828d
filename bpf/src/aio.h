// SPDX-License-Identifier: MIT OR Apache-2.0 OR GPL-2.0-only
// Whether a thread that sleeps in io_getevents or io_uring_enter has I/O on a file in flight.
#pragma once
#include "state.h"

struct bpf_array {
    void *pptrs[0];
} KERNEL;
struct list_head {
    struct list_head *next;
} KERNEL;
typedef struct {
    int counter;
} KERNEL atomic_t;
struct kioctx {
    unsigned long user_id;
    void *cpu;
    unsigned int nr_events, completed_events;
    atomic_t reqs_available;
    struct list_head active_reqs;
} KERNEL;
struct kioctx_table {
    unsigned int nr;
    struct kioctx *table[0];
} KERNEL;
enum bpf_func_id { BPF_FUNC_map_lookup_percpu_elem };

struct Vacancies {
    // From our own per-CPU data to the context's, which is the same distance on every CPU.
    u64 offset;
    u32 count;
};

static long add_vacancies(u32 cpu, struct Vacancies *vacancies) {
    u32 key = 0, count = 0;
    void *own = bpf_map_lookup_percpu_elem(&cpus, &key, cpu);
    if (!own)
        return 1;
    bpf_probe_read_kernel(&count, sizeof count, (void *)(address_of(own) + vacancies->offset));
    vacancies->count += count;
    return 0;
}

struct ContextSearch {
    u64 contexts, id, found;
};

static long match_context(u32 index, struct ContextSearch *search) {
    struct kioctx *context = pointer_at((void *)search->contexts, index);
    search->found = BPF_CORE_READ(context, user_id) == search->id ? (u64)context : 0;
    return search->found != 0;
}

// The kernel counts a context's vacant slots, partly on each CPU. Those that are neither vacant nor
// complete are in flight. Returns a site's flag, or 0 where that cannot be known.
__noinline int aio_flag(u64 mm_address, u64 context_id) {
    if (!bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_map_lookup_percpu_elem) ||
        !bpf_core_type_exists(struct kioctx))
        return 0;
    struct kioctx_table *table = BPF_CORE_READ((struct mm_struct *)mm_address, ioctx_table);
    struct ContextSearch search = {(u64)table + bpf_core_field_offset(table->table), context_id, 0};
    bpf_loop(BPF_CORE_READ(table, nr), match_context, &search, 0);
    struct kioctx *context = (void *)search.found;
    // Polls of sockets are listed here, and take slots too.
    void *polls = (void *)context + bpf_core_field_offset(context->active_reqs);
    if (!context || BPF_CORE_READ(context, active_reqs.next) != polls)
        return 0;
    void *own = pointer_at((void *)address_of(&cpus) + bpf_core_field_offset(struct bpf_array, pptrs), 0);
    struct Vacancies vacancies = {.offset = (u64)BPF_CORE_READ(context, cpu) - (u64)own};
    bpf_loop(1 << 16, add_vacancies, &vacancies, 0);
    s32 in_flight = BPF_CORE_READ(context, nr_events) - 1 - vacancies.count -
                    BPF_CORE_READ(context, reqs_available.counter) - BPF_CORE_READ(context, completed_events);
    return in_flight > 0 ? FLAG_IN_FLIGHT : FLAG_NONE_IN_FLIGHT;
}

struct io_rsrc_node {
    unsigned long file_ptr;
} KERNEL;
struct io_rsrc_data {
    struct io_rsrc_node **nodes;
} KERNEL;
struct io_file_table {
    // Before Linux 6.13, and from then on.
    void *files;
    struct io_rsrc_data data;
} KERNEL;
struct io_ring_ctx {
    unsigned int cached_sq_head, cached_cq_tail;
    struct io_file_table file_table;
} KERNEL;
struct io_cqe {
    int fd;
} KERNEL;
struct io_cmd_data {
    struct file *file;
} KERNEL;
struct io_kiocb {
    struct file *file;
    u8 opcode;
    u64 flags;
    struct io_cqe cqe;
    struct io_ring_ctx *ctx;
} KERNEL;
struct io_uring_task {
    struct file *registered_rings[16];
} KERNEL;

enum { IOSQE_FIXED_FILE = 1, IOSQE_CQE_SKIP_SUCCESS = 64, IORING_ENTER_REGISTERED_RING = 16 };
// One bit for each opcode that reads, writes, syncs or allocates.
#define FILE_OPERATIONS (0x13e | 1 << 17 | 3 << 22 | 3ull << 60)
// This type came with Linux 6.0, as did the arguments that the tracepoints are taken to have.
#define FOLLOWS_RINGS() bpf_core_type_exists(struct io_cmd_data)

// The kernel's own count takes in sockets and timers, so requests on files are counted here.
struct Ring {
    s32 in_flight;
    // How many of them are on the file of the latest.
    s32 on_file;
    u64 file;
    u32 epoch;
    // Its outstanding requests that are not counted, when one was last seen.
    s32 others;
};
MAP(rings, BPF_MAP_TYPE_LRU_HASH, u64, struct Ring, 4096, 0);

static __always_inline u8 flags_of(struct io_kiocb *request) {
    u8 low_byte = 0;
    bpf_probe_read_kernel(&low_byte, 1, (void *)request + bpf_core_field_offset(request->flags));
    return low_byte;
}

// A request that asks for no completion is never seen to end.
static __always_inline bool is_counted(struct io_kiocb *request) {
    u8 opcode = BPF_CORE_READ(request, opcode);
    return opcode < 64 && FILE_OPERATIONS >> opcode & 1 && !(flags_of(request) & IOSQE_CQE_SKIP_SUCCESS);
}

// The low bits of the pointer hold flags.
static __always_inline struct file *registered_file(struct io_ring_ctx *context, u32 index) {
    if (bpf_core_field_exists(context->file_table.files))
        return (void *)((u64)pointer_at(BPF_CORE_READ(context, file_table.files), index) & ~7);
    struct io_rsrc_node *node = pointer_at(BPF_CORE_READ(context, file_table.data.nodes), index);
    return (void *)(BPF_CORE_READ(node, file_ptr) & ~7);
}

static __always_inline u32 ring_epoch(void) {
    struct Control *settings = element(&control, 0);
    return settings ? settings->ring_epoch : 0;
}

static __always_inline s32 outstanding(struct io_ring_ctx *context) {
    return BPF_CORE_READ(context, cached_sq_head) - BPF_CORE_READ(context, cached_cq_tail);
}

// After a time in which requests went unseen, the kernel's count stands in, less what was not for files.
static __always_inline void recount(struct Ring *ring, struct io_ring_ctx *context, s32 uncounted) {
    if (ring->epoch == ring_epoch())
        return;
    bool is_on_one_file = ring->on_file >= ring->in_flight;
    ring->epoch = ring_epoch();
    ring->in_flight = outstanding(context) - uncounted - ring->others;
    ring->in_flight *= ring->in_flight > 0;
    ring->on_file = is_on_one_file ? ring->in_flight : 0;
}

SEC("raw_tp")
int on_ring_submit(u64 *arguments) {
    struct task_struct *task = bpf_get_current_task_btf();
    struct io_kiocb *request = (void *)arguments[0];
    count_probe();
    if (!FOLLOWS_RINGS() || !if_target(thread_of(task)))
        return 0;
    struct io_ring_ctx *context = BPF_CORE_READ(request, ctx);
    struct Ring *ring = bpf_map_lookup_elem(&rings, &context);
    u32 descriptor = BPF_CORE_READ(request, cqe.fd);
    struct file *file = !is_counted(request)                   ? 0
                        : flags_of(request) & IOSQE_FIXED_FILE ? registered_file(context, descriptor)
                                                               : open_file(task, descriptor);
    if (!ring) {
        bpf_map_update_elem(&rings, &context, &(struct Ring){.epoch = ring_epoch()}, BPF_NOEXIST);
        if (!(ring = bpf_map_lookup_elem(&rings, &context)))
            return 0;
    }
    recount(ring, context, 1);
    if (is_stored(file)) {
        if (ring->file != (u64)file || ring->in_flight <= 0)
            ring->on_file = 0;
        ring->file = (u64)file;
        __sync_fetch_and_add(&ring->on_file, 1);
        __sync_fetch_and_add(&ring->in_flight, 1);
    }
    ring->others = outstanding(context) - ring->in_flight;
    return 0;
}

SEC("raw_tp")
int on_ring_complete(u64 *arguments) {
    u64 context = arguments[0];
    struct io_kiocb *request = (void *)arguments[1];
    struct Ring *ring = FOLLOWS_RINGS() ? bpf_map_lookup_elem(&rings, &context) : 0;
    count_probe();
    if (!ring || ring->epoch != ring_epoch())
        return 0;
    // A request that was cancelled before it began has no file.
    struct file *file = BPF_CORE_READ(request, file);
    if (ring->in_flight <= 0 || !is_counted(request) || (file && !is_stored(file))) {
        ring->others = outstanding((void *)context) - ring->in_flight;
        return 0;
    }
    __sync_fetch_and_add(&ring->in_flight, -1);
    if (!file || ring->file == (u64)file)
        __sync_fetch_and_add(&ring->on_file, -1);
    return 0;
}

static __always_inline struct file *entered_ring(struct task_struct *task, struct pt_regs *saved) {
    u32 descriptor = FIRST_ARGUMENT(saved);
    if (!FOLLOWS_RINGS() || !(FOURTH_ARGUMENT(saved) & IORING_ENTER_REGISTERED_RING))
        return open_file(task, descriptor);
    struct io_uring_task *own = BPF_CORE_READ(task, io_uring);
    return pointer_at((void *)own + bpf_core_field_offset(own->registered_rings), descriptor);
}

// Returns a site's flag, or 0 where that cannot be known. Sets `file` if all that is in flight is on one.
__noinline int ring_flag(u64 ring_file, u64 *file) {
    if (!FOLLOWS_RINGS() || !file)
        return 0;
    struct io_ring_ctx *context = BPF_CORE_READ((struct file *)ring_file, private_data);
    struct Ring *ring = bpf_map_lookup_elem(&rings, &context);
    // A completion goes unseen if its queue overflows, so the count starts again when the ring is empty.
    if (ring && !outstanding(context))
        ring->in_flight = 0;
    if (ring)
        recount(ring, context, 0);
    if (!ring || ring->in_flight <= 0)
        return FLAG_NONE_IN_FLIGHT;
    if (ring->on_file >= ring->in_flight)
        *file = ring->file;
    return FLAG_IN_FLIGHT;
}
