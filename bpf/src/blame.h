// SPDX-License-Identifier: MIT OR Apache-2.0 OR GPL-2.0-only
// What a wait was behind: whatever held up the thread that ended it.
#pragma once
#include "sites.h"

// A holdup is its end in the upper 32 bits, then its length, then its cause in the lower 3.
enum { HOLDUP_SHIFT = 10, CAUSE_BITS = 3, LONGEST_HOLDUP = (1 << 29) - 1 };
// Below this a turn in the run queue is the cost of waking, and would crowd out real holdups.
enum { SHORTEST_QUEUE_HOLDUP_NS = 20000 };
// Above this it is another process's time slice, or a quota.
enum { LONGEST_WAKING_NS = 500000 };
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
__noinline int inherit_holdups(struct Thread *sleeper, const struct Thread *waker, u32 site, u64 began,
                               u64 now) {
    struct Detail *detail = detail_of(site);
    if (!sleeper || !waker || !detail)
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
        __sync_fetch_and_add(&detail->behind[cause], overlap);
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
