// SPDX-License-Identifier: MIT OR Apache-2.0 OR GPL-2.0-only
// The maps of the scheduler programs, and the clocks that time each state of each thread.
#pragma once
#include "task.h"
#include "sched.layout.h"

enum { ASLEEP, QUEUED, RUNNING, UNTIMED };
enum { HOLDUPS = 16, CACHED_SITES = 16384 };

struct Thread {
    // Site and state in one word, since a waker on another CPU reads them together.
    u32 place;
    u8 party;
    u8 kind;
    u8 behind;
    bool sampled;
    u64 since;
    // The word of its last futex wait, and of its last on a condition variable or semaphore.
    u64 futex, bitset_futex;
    // For a client: its time in the run queue when it last left a CPU.
    u64 run_delay;
    u64 name[2];
    u32 role;
    // While in direct compaction or reclaim: how deep, and the site to go back to.
    u16 stalls;
    u16 site_before_stall;
    u64 stall_started;
    u64 wait_event_address;
    // Seeded as running, and not seen to switch since.
    bool provisional;
    // The fsync in progress, which may sleep several times.
    u64 sync_called, sync_started, sync_woken;
    u32 sync_site, sync_marker, sync_calls;
    // Recent spans in which this thread, or one that it waited for, was held up.
    u32 next_holdup;
    u64 held_up_since, last_holdup_end;
    u64 holdups[HOLDUPS];
};

struct Slice {
    u64 nanoseconds;
    u64 name[2];
    u64 flags;
};

struct Cpu {
    u64 target_left;
    // The longest turn of another process since then.
    struct Slice longest;
    u64 cpu_samples;
    u8 stack_top[CALLER_BYTES + 8];
};

// Has room for a last page to start at the limit.
struct Scratch {
    struct Sample sample;
    u8 stack[STACK_BYTES + 4096];
    u32 copied;
};

// The agent sets this, and the sizes of the maps that depend on it or on the number of CPUs.
const volatile u32 site_count = 1;

MAP(threads, BPF_MAP_TYPE_TASK_STORAGE, int, struct Thread, 0, BPF_F_NO_PREALLOC);
MAP(control, BPF_MAP_TYPE_ARRAY, u32, struct Control, 1, BPF_F_MMAPABLE);
MAP(sites, BPF_MAP_TYPE_ARRAY, u32, struct Site, 1, BPF_F_MMAPABLE);
MAP(rows, BPF_MAP_TYPE_ARRAY, u32, struct Row, 1, BPF_F_MMAPABLE);
MAP(site_by_hash, BPF_MAP_TYPE_HASH, u64, u32, 1, 0);
// In front of that hash: the upper bits of a key's hash, and its site in the lower 16.
MAP(site_cache, BPF_MAP_TYPE_ARRAY, u32, u64, CACHED_SITES, 0);
MAP(cpus, BPF_MAP_TYPE_PERCPU_ARRAY, u32, struct Cpu, 1, 0);
// Too large for a per-CPU map. Two for each CPU: with interrupts off, and with them on.
MAP(scratches, BPF_MAP_TYPE_ARRAY, u32, struct Scratch, 1, 0);
MAP(parties, BPF_MAP_TYPE_HASH, u32, u8, 65536, BPF_F_NO_PREALLOC);

// A queue, since arm64 has no atomic fetch-and-add for BPF before Linux 5.18.
struct {
    __uint(type, BPF_MAP_TYPE_QUEUE);
    __uint(max_entries, 1);
    __type(value, u32);
} free_sites SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, RING_BYTES);
} events SEC(".maps");

#define PLACE(site, state) ((site) << 2 | (state))
#define SITE_OF(place) ((place) >> 2)
#define STATE_OF(place) ((place)&3)

#define COUNT_LOSS(field)                                                                                    \
    do {                                                                                                     \
        struct Control *losses = element(&control, 0);                                                       \
        if (losses)                                                                                          \
            __sync_fetch_and_add(&losses->field, 1);                                                         \
    } while (0)

// Most tasks have no storage, and for them this is one load.
static __always_inline struct Thread *thread_of(struct task_struct *task) {
    return task->bpf_storage ? bpf_task_storage_get(&threads, task, 0, 0) : 0;
}

static __always_inline struct Thread *if_target(struct Thread *thread) {
    return thread && thread->party == PARTY_TARGET ? thread : 0;
}

struct Moment {
    u64 now;
    u32 first_row;
    // With interrupts on, a switch may come between the load and the store of an addition.
    bool interruptible;
};

static __always_inline struct Moment this_moment(bool interruptible) {
    return (struct Moment){bpf_ktime_get_ns(), bpf_get_smp_processor_id() * site_count, interruptible};
}

static __always_inline struct Row *row_of(struct Moment moment, u32 site) {
    return element(&rows, moment.first_row + site);
}

static __always_inline void add_to_clock(struct Moment moment, u32 place, u64 amount) {
    struct Row *row = row_of(moment, SITE_OF(place));
    u64 state = STATE_OF(place);
    OPAQUE(state);
    if (!row || state >= UNTIMED)
        return;
    if (moment.interruptible)
        __sync_fetch_and_add(&row->clocks[state], amount);
    else
        row->clocks[state] += amount;
}

// A clock word is the sum of end times less the sum of start times, above a count of the open
// intervals. Adding count times now gives the total, open waits included, with no visit to a thread.
static __always_inline u64 clock_step(struct Moment moment) {
    return (moment.now >> TIME_UNIT_SHIFT << OPEN_BITS) - 1;
}

static __always_inline void move_to(struct Moment moment, struct Thread *thread, u32 place) {
    add_to_clock(moment, thread->place, clock_step(moment));
    add_to_clock(moment, place, -clock_step(moment));
    thread->since = moment.now;
    IN_ORDER();
    thread->place = place;
}

static __always_inline void count_latency(struct Row *row, u64 nanoseconds) {
    u64 bucket = nanoseconds < 1024 ? 0 : bucket_of(nanoseconds) - FIRST_BUCKET;
    OPAQUE(bucket);
    if (bucket >= BUCKETS)
        bucket = BUCKETS - 1;
    row->latencies[bucket]++;
}
