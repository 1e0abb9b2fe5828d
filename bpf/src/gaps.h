// SPDX-License-Identifier: MIT OR Apache-2.0 OR GPL-2.0-only
// Where tracing is dear, the agent detaches the scheduler's programs for most of the time. This is
// what measures the cost, and what makes a thread's state true again after a gap.
#pragma once
#include "statements.h"
#include "watch.h"

// A CPU that spends one quantum within this long is over its budget.
enum { QUANTUM_SHIFT = 18, DEAR_QUANTUM_NS = 40000000 };

static __always_inline void charge(struct Meter *meter, u64 cost, u64 now) {
    u64 before = meter->switches;
    meter->switches += cost;
    if (LIKELY(before >> QUANTUM_SHIFT == meter->switches >> QUANTUM_SHIFT))
        return;
    if (now - meter->quantum_began < DEAR_QUANTUM_NS)
        ring_alarm(ALARM_COST);
    meter->quantum_began = now;
}

// As a thread leaves its CPU. The kernel's totals lack the time that waking takes, and steal.
static __always_inline void compare_with_kernel(struct Meter *meter, struct task_struct *task,
                                                struct Thread *thread, u64 now) {
    u64 delay = SCHED_INFO(task, run_delay), runtime = task->se.sum_exec_runtime;
    if (thread->runtime_before && STATE_OF(thread->place) == RUNNING) {
        meter->excess[0] += thread->queued - (delay - thread->delay_before);
        meter->excess[1] += now - thread->since - (runtime - thread->runtime_before);
    }
    thread->delay_before = delay;
    thread->runtime_before = runtime;
    meter->clock_offset = now - task->se.exec_start;
}

// Adds what the kernel has counted for the thread since the last call to the site where it last slept.
__noinline int settle_totals(struct Thread *thread, u64 delay, u64 runtime) {
    if (!thread)
        return 0;
    u32 site = thread->stalls ? thread->site_before_stall : SITE_OF(thread->place);
    struct Detail *detail = element(&details, if_client(thread) ? SITE_CLIENT_QUEUED : site);
    if (detail && runtime > thread->settled_runtime) {
        __sync_fetch_and_add(&detail->settled[0], delay - thread->settled_delay);
        __sync_fetch_and_add(&detail->settled[1], runtime - thread->settled_runtime);
        thread->settled_delay = delay;
        thread->settled_runtime = runtime;
    }
    return 0;
}

static __always_inline void settle(struct task_struct *task, struct Thread *thread) {
    struct Control *settings = element(&control, 0);
    u64 sleeps = task->nvcsw;
    if (settings && if_target(thread) && sleeps != thread->settled_sleeps)
        __sync_fetch_and_add(&settings->settled_sleeps, sleeps - thread->settled_sleeps);
    thread->settled_sleeps = sleeps;
    if (task->se.sum_exec_runtime != thread->settled_runtime)
        settle_totals(thread, SCHED_INFO(task, run_delay), task->se.sum_exec_runtime);
}

// Lets go of a wait whose end was not seen. `number` is the kernel's for the thread.
__noinline int drop_wait(struct Thread *thread, u32 number, u64 last_seen) {
    if (!thread)
        return 0;
    u64 began = thread->since - thread->earlier, length = later_of(last_seen, thread->since) - began;
    if (thread->session.wait)
        drop_statement_wait(&thread->session, number, began, length);
    if (thread->sampled && !thread->stalls) {
        send_wait_end(number, length);
        thread->sampled = false;
    }
    thread->is_watched = thread->is_unread = false;
    thread->behind = BEHIND_NOTHING;
    thread->earlier = 0;
    return 0;
}

// `sleeps` is the kernel's count of them. Returns whether the thread is in the wait in which it was
// last seen. If not, it is left in the run queue. The caller holds the claim.
__noinline int bridge_gap(struct Thread *thread, u32 number, u64 sleeps, bool is_asleep) {
    struct Control *settings = element(&control, 0);
    if (!thread || !settings)
        return false;
    struct Moment moment = this_moment(true);
    thread->runtime_before = 0;
    if (!if_target(thread)) {
        thread->since = is_asleep ? 0 : moment.now;
        return false;
    }
    s64 missed = sleeps - thread->sleeps;
    thread->sleeps = sleeps;
    if (!missed && is_asleep && STATE_OF(thread->place) == ASLEEP) {
        thread->earlier += moment.now - thread->since;
        thread->since = thread->held_up_since = moment.now;
        return true;
    }
    if (missed > 0)
        pass_over_sleeps(&thread->session, missed);
    drop_wait(thread, number, settings->paused_at);
    thread->sync_site = 0;
    move_to(moment, thread, PLACE(SITE_OF(thread->place), QUEUED));
    return false;
}

// The iterator may be at the same thread on another CPU. Then this event is passed over.
__noinline int rejoin(struct Thread *thread, u32 number, u64 sleeps, bool is_asleep) {
    struct Control *settings = element(&control, 0);
    if (!thread || !settings || !claim(&thread->claims))
        return false;
    if (thread->epoch != (u16)settings->epoch)
        bridge_gap(thread, number, sleeps, is_asleep);
    IN_ORDER();
    thread->epoch = settings->epoch;
    release(&thread->claims);
    return true;
}

// Whether the thread's state may be used, after bringing it up to date if that is needed.
static __always_inline bool is_current(struct Control *settings, struct task_struct *task,
                                       struct Thread *thread, u64 sleeps, bool is_asleep) {
    return LIKELY(thread->epoch == (u16)settings->epoch) || rejoin(thread, task->pid, sleeps, is_asleep);
}

// Once it will never run again.
static __always_inline void forget_thread(struct Moment moment, struct task_struct *task,
                                          struct Thread *thread) {
    // The kernel counts its last switch as a sleep.
    thread->settled_sleeps += thread->settled_sleeps < task->nvcsw;
    settle(task, thread);
    drop_wait(thread, task->pid, 0);
    dismiss_sentinel(thread, task->pid);
    move_to(moment, thread, PLACE(0, UNTIMED));
    thread->party = 0;
    give_up_seat(task);
}
