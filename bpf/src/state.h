// SPDX-License-Identifier: MIT OR Apache-2.0 OR GPL-2.0-only
// The maps of the scheduler programs, and the clocks that time each state of each thread.
#pragma once
#include "task.h"
#include "sched.layout.h"

enum { ASLEEP, QUEUED, RUNNING, UNTIMED };
enum { HOLDUPS = 16, CACHED_SITES = 16384, CANDIDATES = 4096, SEAT_BITS = 11, TURNS = 256 };

// What every switch and wake touches comes first, and shares a cache line with its seat's owner.
struct Thread {
    // Site and state in one word, since a waker on another CPU reads them together.
    u32 place;
    u8 party;
    u8 kind;
    u8 behind;
    bool sampled;
    u64 since;
    // A hash of the registers and the state of its last sleep.
    u64 sleep_signature;
    // The sites that its last sleep was refused, and which earn its time.
    u64 refused[POOLS];
    u64 last_holdup_end;
    // Where its saved registers lie in its kernel stack.
    u16 registers_offset;
    // The site of the fsync in progress, which may sleep several times.
    u16 sync_site;
    u8 next_holdup;
    // How deep it is in direct compaction or reclaim.
    u8 stalls;
    // Unless this is the control's, the thread has yet to be looked at since tracing resumed.
    u16 epoch;

    // The kernel's count of its sleeps, as of the last that is known here.
    u64 sleeps;
    // How long its wait had lasted at `since`, where tracing resumed in the middle of it.
    u64 earlier;
    // For its latest turn: the traced time in the run queue, and the kernel's totals before it, or 0.
    u64 queued, delay_before, runtime_before;
    // Its stack pointer where it waits for work.
    u64 idle_sp;
    bool is_watched;
    // It went to sleep unseen, and the agent has not been asked for its statement.
    bool is_unread;
    u8 sentinel;

    struct SessionState session;

    // Recent spans in which this thread, or one that it waited for, was held up.
    u64 holdups[HOLDUPS];

    u64 name[2];
    u32 role;
    // Seeded as running, and not seen to switch since.
    bool provisional;
    u16 site_before_stall;
    u64 wait_event_address;
    // The word of its last futex wait, and of its last on a condition variable or semaphore.
    u64 futex, bitset_futex;
    u64 held_up_since;
    u64 sync_called, sync_started, sync_woken;
    u32 sync_marker, sync_calls;
    u64 timed_out_at, timed_out_futex, timed_sleeps_began;
    u64 stall_started;
    // The kernel's totals that have been added to a site's `settled`.
    u64 settled_delay, settled_runtime, settled_sleeps;
    // Held by whoever brings it into a new epoch.
    u64 claims;
};

// A thread's state lies in the seat that its address picks or, if that is taken, in the task's own
// storage. Reaching a seat takes no helper call, and mitigations make each call cost tens of ns.
struct Seat {
    u64 owner;
    struct Thread thread;
    u64 claims;
} __attribute__((aligned(64)));

// A stretch for which a CPU ran the target, nothing, or processes of one name.
struct Turn {
    u64 ended;
    u64 name[2];
    // The fixed site of the target or of idling, or 0.
    u32 site;
    u32 flags;
};

// A site that was refused, and the time that it has earned since.
struct Candidate {
    u64 identity, period, earned;
};

struct Cpu {
    u64 latest_turn;
    u8 stack_top[CALLER_BYTES + 8];
    struct Turn turns[TURNS];
};

// Has room for a last page to start at the limit.
struct Scratch {
    struct Sample sample;
    u8 stack[STACK_BYTES + 4096];
    u32 copied;
    u64 claims;
};

// Only a map that can be mapped starts on a cache line.
MAP(seats, BPF_MAP_TYPE_ARRAY, u32, struct Seat, 1 << SEAT_BITS, BPF_F_MMAPABLE);
MAP(threads, BPF_MAP_TYPE_TASK_STORAGE, int, struct Thread, 0, BPF_F_NO_PREALLOC);

// The agent sets the sizes that depend on the number of CPUs.
MAP(control, BPF_MAP_TYPE_ARRAY, u32, struct Control, 1, BPF_F_MMAPABLE);
MAP(sites, BPF_MAP_TYPE_ARRAY, u32, struct Site, 1, BPF_F_MMAPABLE);
MAP(rows, BPF_MAP_TYPE_ARRAY, u32, struct Row, 1, BPF_F_MMAPABLE);
MAP(details, BPF_MAP_TYPE_ARRAY, u32, struct Detail, 1, BPF_F_MMAPABLE);
MAP(meters, BPF_MAP_TYPE_ARRAY, u32, struct Meter, 1, BPF_F_MMAPABLE);
MAP(site_by_identity, BPF_MAP_TYPE_HASH, u64, u32, 1, 0);
// In front of that hash: the slot in which an identity was last found.
MAP(site_cache, BPF_MAP_TYPE_ARRAY, u32, u16, CACHED_SITES, 0);
MAP(candidates, BPF_MAP_TYPE_ARRAY, u32, struct Candidate, CANDIDATES, 0);
MAP(cpus, BPF_MAP_TYPE_PERCPU_ARRAY, u32, struct Cpu, 1, 0);
// Two for each CPU, with interrupts off and with them on, until CPUs have to share them.
MAP(scratches, BPF_MAP_TYPE_ARRAY, u32, struct Scratch, 1, 0);
MAP(parties, BPF_MAP_TYPE_HASH, u32, u8, 16384, BPF_F_NO_PREALLOC);

// A stack, so that a freed slot is used before one that the agent has never had to read.
struct {
    __uint(type, BPF_MAP_TYPE_STACK);
    __uint(max_entries, 1);
    __type(value, u32);
} vacant_slots SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, RING_BYTES);
} events SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    // The largest size of a page.
    __uint(max_entries, 65536);
} alarms SEC(".maps");

#define PLACE(site, state) ((site) << 2 | (state))
#define SITE_OF(place) ((place) >> 2)
#define STATE_OF(place) ((place) & 3)

#define COUNT_LOSS(field)                                                                                    \
    do {                                                                                                     \
        struct Control *losses = element(&control, 0);                                                       \
        if (losses)                                                                                          \
            __sync_fetch_and_add(&losses->field, 1);                                                         \
    } while (0)

__noinline int ring_alarm(u64 alarm) {
    struct Control *settings = element(&control, 0);
    u64 index = alarm;
    OPAQUE(index);
    if (settings && index < ALARMS && settings->armed[index]) {
        settings->armed[index] = false;
        bpf_ringbuf_output(&alarms, &alarm, sizeof alarm, BPF_RB_FORCE_WAKEUP);
    }
    return 0;
}

static __always_inline struct Meter *own_meter(void) {
    return element(&meters, bpf_get_smp_processor_id());
}

static __always_inline void count_probe(void) {
    struct Meter *meter = own_meter();
    if (meter)
        meter->probes += PROBE_COST_NS;
}

// The verifier lets only the difference of two pointers be used as a number.
static __always_inline u64 distance(const void *to, const volatile void *from) {
    u64 bytes = (u64)to;
    asm("%0 -= %1" : "+r"(bytes) : "r"(from));
    return bytes;
}

static __always_inline u64 identity_of(struct task_struct *task) {
    return distance(task, &control);
}

static __always_inline struct Seat *seat_for(u64 identity) {
    return element(&seats, identity * 0x9e3779b97f4a7c15 >> (64 - SEAT_BITS));
}

// Most tasks have no storage, and for them this is one load.
static __always_inline struct Thread *thread_of(struct task_struct *task) {
    if (!task->bpf_storage)
        return 0;
    u64 identity = identity_of(task);
    struct Seat *seat = seat_for(identity);
    return LIKELY(seat && seat->owner == identity) ? &seat->thread
                                                   : bpf_task_storage_get(&threads, task, 0, 0);
}

static __always_inline void release(u64 *claims) {
    __sync_fetch_and_add(claims, -1);
}

// Of two that claim at once, the later sees both claims. arm64 has no exchange before Linux 5.18.
static __always_inline bool claim(u64 *claims) {
    __sync_fetch_and_add(claims, 1);
    if (*(volatile u64 *)claims == 1)
        return true;
    release(claims);
    return false;
}

static __always_inline struct Thread *new_thread(struct task_struct *task) {
    struct Thread *thread = bpf_task_storage_get(&threads, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
    u64 identity = identity_of(task);
    struct Seat *seat = seat_for(identity);
    struct Control *settings = element(&control, 0);
    if (!thread || !seat || !settings) {
        COUNT_LOSS(lost_threads);
        return 0;
    }
    if (claim(&seat->claims)) {
        thread = &seat->thread;
        __builtin_memset(thread, 0, sizeof *thread);
        IN_ORDER();
        seat->owner = identity;
    }
    thread->place = PLACE(0, UNTIMED);
    thread->behind = BEHIND_NOTHING;
    thread->epoch = settings->epoch;
    thread->sleeps = thread->settled_sleeps = task->nvcsw;
    thread->settled_delay = SCHED_INFO(task, run_delay);
    thread->settled_runtime = task->se.sum_exec_runtime;
    if (READS_UNTYPED_POINTERS())
        thread->registers_offset = distance(saved_registers(task), task->stack);
    return thread;
}

static __always_inline struct pt_regs *registers_of(struct task_struct *task, struct Thread *thread) {
    return READS_UNTYPED_POINTERS() ? task->stack + thread->registers_offset : saved_registers(task);
}

static __always_inline void give_up_seat(struct task_struct *task) {
    u64 identity = identity_of(task);
    struct Seat *seat = seat_for(identity);
    if (seat && seat->owner == identity) {
        seat->owner = 0;
        release(&seat->claims);
    }
}

static __always_inline struct Thread *if_target(struct Thread *thread) {
    return thread && thread->party == PARTY_TARGET ? thread : 0;
}

static __always_inline struct Thread *if_client(struct Thread *thread) {
    return thread && thread->party == PARTY_CLIENT ? thread : 0;
}

struct Moment {
    u64 now;
    u32 first_row;
    // With interrupts on, a switch may come between the load and the store of an addition.
    bool interruptible;
};

// Worked out and not loaded, since under a database each further page is a miss of the TLB.
static __always_inline struct Moment moment_at(u64 now, bool interruptible) {
    u64 cpu = bpf_get_smp_processor_id();
    u64 roomy_before = ROOMY_CPUS + ((cpu - ROOMY_CPUS) & mask_if_less(cpu, ROOMY_CPUS));
    return (struct Moment){now, (cpu + roomy_before) * ROWS, interruptible};
}

static __always_inline struct Moment this_moment(bool interruptible) {
    return moment_at(bpf_ktime_get_ns(), interruptible);
}

// Another CPU may have moved the thread since this one read the clock, and a thread's time must not run
// backwards.
static __always_inline struct Moment no_earlier(struct Moment moment, struct Thread *thread) {
    moment.now = later_of(moment.now, thread->since);
    return moment;
}

static __always_inline struct Row *row_of(struct Moment moment, u32 site) {
    return element(&rows, moment.first_row + site);
}

// Other CPUs add to it too.
static __always_inline struct Detail *detail_of(u32 site) {
    return element(&details, bpf_get_smp_processor_id() / 2 % SHARDS * SHARD_ROWS + site);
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

// The usual move: within one site, whose row is at hand, and with interrupts off.
static __always_inline void change_state(struct Moment moment, struct Thread *thread, struct Row *row,
                                         u32 site, u32 from, u32 to) {
    row->clocks[from] += clock_step(moment);
    row->clocks[to] -= clock_step(moment);
    thread->since = moment.now;
    IN_ORDER();
    thread->place = PLACE(site, to);
}

static __always_inline void move_within_site(struct Moment moment, struct Thread *thread, u32 expected,
                                             u32 to) {
    u32 place = thread->place;
    struct Row *row = row_of(moment, SITE_OF(place));
    if (LIKELY(row && STATE_OF(place) == expected))
        change_state(moment, thread, row, SITE_OF(place), expected, to);
    else
        move_to(moment, thread, PLACE(SITE_OF(place), to));
}

// Takes a wait's whole length, and the part of it that was traced.
__noinline int describe_wait(u32 site, u64 nanoseconds, u64 traced) {
    struct Detail *detail = detail_of(site);
    u64 bucket = nanoseconds < 1024 ? 0 : bucket_of(nanoseconds) - FIRST_BUCKET;
    OPAQUE(bucket);
    if (bucket >= BUCKETS)
        bucket = BUCKETS - 1;
    if (detail) {
        __sync_fetch_and_add(&detail->latencies[bucket], 1);
        __sync_fetch_and_add(&detail->ended, traced);
    }
    return 0;
}
