// SPDX-License-Identifier: MIT OR Apache-2.0 OR GPL-2.0-only
// Who a thread waited for: the holder of its lock, or whoever had its CPU.
#pragma once
#include "sites.h"

// A holdup is its end in the upper 32 bits, then its length, then its cause in the lower 3.
enum { HOLDUP_SHIFT = 10, CAUSE_BITS = 3, LONGEST_HOLDUP = (1 << 29) - 1 };
// Below this a turn in the run queue is the cost of waking, and would crowd out real holdups.
enum { SHORTEST_QUEUE_HOLDUP_NS = 20000 };
// Above this it is another process's time slice, or a quota.
enum { LONGEST_WAKING_NS = 500000 };
// Blame under this is not worth looking up a row for.
enum { SMALL_BLAME_NS = 500000 };
// A thread that takes longer than this to sleep again after a timeout has begun another wait.
enum { LONGEST_RECHECK_NS = 2000000 };

static __always_inline void remember_holdup(struct Thread *thread, u32 end, u64 length, u32 cause) {
    u64 slot = thread->next_holdup++;
    OPAQUE(slot);
    thread->holdups[slot % HOLDUPS] = (u64)end << 32 | (length & LONGEST_HOLDUP) << CAUSE_BITS | cause;
}

static __always_inline void add_holdup(struct Thread *thread, u64 start, u64 end, u32 cause) {
    remember_holdup(thread, end >> HOLDUP_SHIFT, (end - start) >> HOLDUP_SHIFT, cause);
    thread->last_holdup_end = end;
}

// As a thread gets a CPU. A short turn in the run queue is part of the price of the sleep before it.
static __always_inline void end_holdups(struct Thread *thread, u64 now, u64 queued) {
    if (UNLIKELY(thread->behind < BEHIND_PEER)) {
        queued = queued < LONGEST_WAKING_NS ? 0 : queued;
        add_holdup(thread, thread->held_up_since, now - queued, thread->behind);
        thread->behind = BEHIND_NOTHING;
    }
    if (queued >= SHORTEST_QUEUE_HOLDUP_NS)
        add_holdup(thread, now - queued, now, BEHIND_RUNQUEUE);
}

// A condition variable sleeps on either of two neighbouring words.
static __always_inline bool is_same_condition(u64 one_futex, u64 other_futex) {
    return (one_futex ^ other_futex) < 8;
}

// A loop of timed sleeps on one condition is one wait, of which only the last sleep has a waker.
static __always_inline u64 start_of_timed_sleeps(struct Thread *sleeper) {
    bool continues = sleeper->since - sleeper->timed_out_at < LONGEST_RECHECK_NS &&
                     is_same_condition(sleeper->timed_out_futex, sleeper->futex);
    return continues ? sleeper->timed_sleeps_began : sleeper->since;
}

// `at` is 0 for a sleep that did not time out.
static __always_inline void note_timeout(struct Thread *sleeper, u64 began, u64 at) {
    sleeper->timed_sleeps_began = began;
    sleeper->timed_out_futex = sleeper->futex;
    sleeper->timed_out_at = at;
}

// Charges the sleeper's wait to what held up its waker meanwhile, and hands those holdups on, so
// that they reach whoever waits for the sleeper in turn.
__noinline int inherit_holdups(struct Thread *sleeper, const struct Thread *waker, struct Row *row, u64 began,
                               u64 now) {
    if (!sleeper || !waker || !row)
        return 0;
    u32 start = began >> HOLDUP_SHIFT;
    u64 waited = (now - began) >> HOLDUP_SHIFT;
    u64 overlaps[BEHIND_COUNT] = {}, ends[BEHIND_COUNT] = {};
#pragma unroll
    for (int slot = 0; slot < HOLDUPS; slot++) {
        u64 holdup = waker->holdups[slot], length = (u32)holdup >> CAUSE_BITS;
        u64 end = (u32)((holdup >> 32) - start), cause = holdup % BEHIND_COUNT;
        end &= mask_if_less(end, waited + 2) & mask_if_less(0, length);
        overlaps[cause] += end + ((length - end) & mask_if_less(length, end));
        ends[cause] += (end - ends[cause]) & mask_if_less(ends[cause], end);
    }
    // Holdups that came by two paths can overlap. The first causes, the slow ones, go first.
    for (int cause = 0; cause < BEHIND_PEER; cause++) {
        u64 overlap = MIN(overlaps[cause], waited);
        if (!overlap)
            continue;
        waited -= overlap;
        row->behind[cause] += overlap;
        remember_holdup(sleeper, start + ends[cause], overlap, cause);
    }
    sleeper->last_holdup_end = waker->last_holdup_end;
    return 0;
}

// In an interrupt the current task is a bystander. It is the waker only if it is in a futex call
// on the sleeper's word, or signals a poller, as PostgreSQL's latches do.
static __always_inline bool is_waking(struct pt_regs *saved, struct Thread *sleeper) {
    u8 traits = traits_of(saved);
    if (sleeper->kind == KIND_POLL)
        return traits & SENDS_SIGNAL;
    return traits == KIND_FUTEX && FIRST_ARGUMENT(saved) == sleeper->futex;
}

static __always_inline u64 last_turn(struct task_struct *task) {
    return task->se.sum_exec_runtime - task->se.prev_sum_exec_runtime;
}

static __always_inline void describe_slice(struct Slice *slice, struct task_struct *task, bool is_client) {
    const u64 *name = (const u64 *)task->group_leader->comm;
    slice->nanoseconds = last_turn(task);
    slice->name[0] = name[0];
    slice->name[1] = name[1];
    slice->flags = is_client ? FLAG_CLIENT : task->flags & PF_KTHREAD ? FLAG_KERNEL_THREAD : 0;
}

static __always_inline void blame_site(struct Moment moment, u32 site, u64 nanoseconds) {
    struct Row *row = row_of(moment, site);
    if (row)
        row->count += nanoseconds;
}

// For the target's last turn on this CPU, of which a thread has waited through the last `waited`.
static __always_inline void blame_target(struct Moment moment, struct Cpu *cpu, u64 waited) {
    cpu->self_blame += MIN(waited, cpu->target_turn);
    if (UNLIKELY(cpu->self_blame > SMALL_BLAME_NS)) {
        blame_site(moment, SITE_TARGET_RIVAL, cpu->self_blame);
        cpu->self_blame = 0;
    }
}

// The kernel keeps this total anyway, so a client costs no reading of the clock.
static __always_inline void count_client_queueing(struct task_struct *task, struct Thread *client) {
    if (!bpf_core_field_exists(task->sched_info))
        return;
    u64 run_delay = task->sched_info.run_delay;
    if (client->run_delay)
        blame_site(moment_at(0, false), SITE_CLIENT_QUEUED, run_delay - client->run_delay);
    client->run_delay = run_delay;
}

__noinline int rival_site(const struct Slice *slice) {
    if (!slice)
        return SITE_OTHER_RIVALS;
    struct Search search = {.name = {slice->name[0], slice->name[1]}};
    search.key.kind = KIND_RIVAL;
    search.key.flags = slice->flags;
    // Kernel threads come numbered by CPU, and of those the first seven letters say enough.
    bool numbered = slice->flags & FLAG_KERNEL_THREAD;
    search.key.ip = numbered ? 0 : slice->name[1];
    return split_site(&search, SITE_OTHER_RIVALS, SPLIT_RIVAL, slice->name[0] << (numbered ? 8 : 0));
}

// Splits the wait of the thread that gets this CPU, as far back as the start of the target's last turn.
static __always_inline void blame_others(struct Moment moment, struct Cpu *cpu, struct task_struct *previous,
                                         bool is_client, u64 waited) {
    u64 since_target = MIN(waited, moment.now - cpu->target_left);
    blame_target(moment, cpu, waited - since_target);
    waited = since_target;
    if (!previous->pid) {
        blame_site(moment, SITE_IDLE_RIVAL, waited);
        return;
    }
    u64 earlier = MIN(waited - MIN(waited, last_turn(previous)), cpu->longest.nanoseconds);
    // Its name is looked up again with each write, since an exec changes that and not its pid.
    if (previous->tgid != cpu->rival_pid || cpu->rival_blame + waited > SMALL_BLAME_NS) {
        blame_site(moment, cpu->rival_site, cpu->rival_blame);
        struct Slice last;
        describe_slice(&last, previous, is_client);
        cpu->rival_pid = previous->tgid;
        cpu->rival_site = (u16)rival_site(&last);
        cpu->rival_blame = 0;
        blame_site(moment, cpu->rival_site, waited - earlier);
    } else {
        cpu->rival_blame += waited - earlier;
    }
    if (earlier)
        blame_site(moment, (u16)rival_site(&cpu->longest), earlier);
}
