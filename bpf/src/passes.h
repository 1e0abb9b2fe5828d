// SPDX-License-Identifier: MIT OR Apache-2.0 OR GPL-2.0-only
// The passes of the task iterator: over the threads that exist at the start, and after each gap.
#pragma once
#include "gaps.h"

enum { MOST_ANCESTORS = 24, SEED_SAMPLES = 6 };
// A thread that slept so often in a gap is busy.
enum { BUSY_SLEEPS = 4 };
// A shorter wait is likely to be over before the agent has read its stack or statement.
enum { READABLE_NS = 2000000 };
// A longer one may be something rare, which is not to be taken for what is usual in its call.
enum { USUAL_NS = 20000000 };
#define WATCHED_FOR_NS 60000000000

// Changes between two syncs of a thread, and not between two sleeps of one sync.
static __always_inline u32 sync_marker(struct task_struct *task, struct Thread *thread) {
    bool counts_calls = bpf_core_field_exists(task->ioac.syscr);
    return thread->sync_calls + (counts_calls ? task->ioac.syscr + task->ioac.syscw : 0);
}

// The party of the nearest process that the agent named, among the task and its ancestors.
__noinline int party_of(const u64 *task_address) {
    struct Control *settings = element(&control, 0);
    if (!task_address || !settings)
        return PARTY_NONE;
    struct task_struct *task = (void *)*task_address;
    settings->pid_level = BPF_CORE_READ(bpf_get_current_task_btf(), thread_pid, level);
    // Linux 6.1 refuses this loop as clang lays it out.
#pragma unroll
    for (int generation = 0; generation < MOST_ANCESTORS; generation++) {
        u32 pid = pid_at_level(task, settings->pid_level);
        u8 *party = bpf_map_lookup_elem(&parties, &pid);
        if (!pid || party)
            return party ? *party : PARTY_NONE;
        task = BPF_CORE_READ(task, real_parent);
    }
    return PARTY_NONE;
}

// The end of the wait gives its stack a weight.
static __always_inline void ask_for_stack(struct task_struct *task, struct Thread *thread, struct Site *site,
                                          u64 runs) {
    struct Event event = {.tag = EVENT_SEED, .slot = SITE_OF(thread->place), .identity = site->identity};
    describe_task(&event, task);
    event.runs = runs;
    u64 wakeup = runs ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
    thread->sampled = !bpf_ringbuf_output(&events, &event, sizeof event, wakeup);
}

// Takes on the threads that exist already. The agent runs it twice: a thread can fork, or change
// state, while the first pass looks at it.
SEC("iter/task")
int seed(struct bpf_iter__task *context) {
    struct task_struct *task = context->task;
    if (!task || task->exit_state || task->flags & PF_EXITING)
        return 0;
    u32 state = task->__state;
    bool asleep = state && state != TASK_WAKING;
    struct Thread *thread = thread_of(task);
    if (thread) {
        if (!thread->provisional || !asleep)
            return 0;
    } else {
        u64 address = (u64)task;
        u8 party = party_of(&address);
        if (party == PARTY_NONE || !(thread = new_thread(task)))
            return 0;
        if (party != PARTY_TARGET) {
            thread->party = party;
            return 0;
        }
    }
    u32 number = (u16)(asleep ? site_of_sleep(task, thread, saved_registers(task), state, FOUND)
                              : site_of_kind(task, thread, KIND_START));
    struct Moment moment = this_moment(true);
    if (thread->party && !thread->provisional)
        return 0;
    move_to(moment, thread, PLACE(number, asleep ? ASLEEP : RUNNING));
    thread->provisional = !asleep;
    IN_ORDER();
    // Only now do the other programs see the thread.
    thread->party = PARTY_TARGET;

    struct Site *site = element(&sites, number);
    if (asleep && site && site->wait_samples++ < SEED_SAMPLES)
        ask_for_stack(task, thread, site, 0);
    if (asleep && site)
        report_sleeper(task, thread, number, site, 0);
    return 0;
}

// At most how long a thread has slept that went to sleep in the gap. The kernel notes when it last
// got a CPU, and when it left, by clocks of its own.
__noinline int microseconds_asleep(u64 arrived, u64 left, u32 cpu, u64 now) {
    struct Control *settings = element(&control, 0);
    struct Meter *meter = element(&meters, cpu);
    if (!settings || !meter)
        return 0;
    s64 most = now - settings->paused_at;
    // The agent, which runs this, has only just got its own CPU.
    s64 since_arrival = SCHED_INFO(bpf_get_current_task_btf(), last_arrival) - arrived;
    s64 since_leaving = now - meter->clock_offset - left;
    if (arrived)
        most = MIN(most, since_arrival);
    if (meter->clock_offset)
        most = MIN(most, since_leaving);
    return most > 0 ? MIN((u64)most / 1000, 1U << 30) : 0;
}

static __always_inline void find_sleeper(struct task_struct *task, struct Thread *thread, u32 state,
                                         bool is_alarmed) {
    u64 now = thread->since;
    u64 slept = 1000ULL * (u32)microseconds_asleep(SCHED_INFO(task, last_arrival), task->se.exec_start,
                                                   task->wake_cpu, now);
    u32 number = SITE_OF(thread->place);
    if (!thread->stalls)
        number = (u16)site_of_sleep(task, thread, saved_registers(task), state,
                                    is_alarmed || slept > USUAL_NS ? FOUND : FOUND_USUAL);
    struct Site *site = element(&sites, number);
    if (!site)
        return;
    move_to(this_moment(true), thread, PLACE(number, ASLEEP));
    thread->earlier = slept;
    thread->behind = site->behind;
    thread->held_up_since = now;
    thread->is_unread = true;
    if (thread->kind == KIND_SYNC) {
        thread->sync_site = number;
        thread->sync_marker = sync_marker(task, thread);
        thread->sync_started = now - slept;
        thread->sync_woken = now;
    }
}

// For a wait that began unseen, and that may last until the agent has looked.
static __always_inline void ask_about_sleeper(struct Control *settings, struct task_struct *task,
                                              struct Thread *thread, struct Site *site, bool is_new) {
    u64 runs = SCHED_INFO(task, pcount), now = thread->since;
    // In a stall any wait may last, and no other pass comes until it is over.
    bool may_last = thread->earlier >= READABLE_NS || settings->pass == PASS_ALARMED;
    if (!thread->is_unread || !may_last || !settings->requests_left || thread->stalls)
        return;
    // Another's stack lacks the kernel's frames, so it is a last resort.
    if ((site->key.flags & FLAG_SEEDED || !site->lessons) && now >= site->next_wait_sample) {
        site->wait_samples += site->wait_samples < 0xffff;
        site->next_wait_sample = now + gap_after(site->wait_samples);
        settings->requests_left--;
        ask_for_stack(task, thread, site, runs);
    }
    // An idle session may hold a lock, if it stays idle or if others have stopped.
    if (site->is_idle && is_new && settings->pass != PASS_ALARMED)
        return;
    thread->is_unread = false;
    if (settings->requests_left && (thread->session.server || !thread->session.next_second)) {
        settings->requests_left--;
        report_sleeper(task, thread, SITE_OF(thread->place), site, runs);
    }
}

// Finds where each thread is after a gap.
SEC("iter/task")
int resume(struct bpf_iter__task *context) {
    struct task_struct *task = context->task;
    struct Thread *thread = task ? thread_of(task) : 0;
    struct Control *settings = element(&control, 0);
    if (!task || !thread || !thread->party || !settings)
        return 0;
    u64 sleeps = task->nvcsw;
    if (if_target(thread) && sleeps - thread->settled_sleeps >= BUSY_SLEEPS) {
        u64 saved_sp = address_of(saved_registers(task)) + bpf_core_field_offset(struct pt_regs, sp);
        post_sentinel(thread, task->pid, address_of(task), saved_sp);
    }
    settle(task, thread);
    if (settings->pass == PASS_SETTLE)
        return 0;

    u32 state = task->__state;
    bool asleep = state && state != TASK_WAKING, is_new = false;
    if (thread->epoch != (u16)settings->epoch && claim(&thread->claims)) {
        if (thread->epoch != (u16)settings->epoch && !bridge_gap(thread, task->pid, sleeps, asleep) &&
            if_target(thread)) {
            is_new = true;
            if (task->exit_state || state & TASK_DEAD)
                move_to(this_moment(true), thread, PLACE(SITE_OF(thread->place), UNTIMED));
            else if (asleep)
                find_sleeper(task, thread, state, settings->pass == PASS_ALARMED);
            else if (BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu))
                move_to(this_moment(true), thread, PLACE(SITE_OF(thread->place), RUNNING));
        }
        struct Site *site = element(&sites, SITE_OF(thread->place));
        if (site && if_target(thread) && STATE_OF(thread->place) == ASLEEP)
            ask_about_sleeper(settings, task, thread, site, is_new);
        IN_ORDER();
        thread->epoch = settings->epoch;
        release(&thread->claims);
    }

    // Only the end of a wait for a lock shows who held it.
    struct Site *site = element(&sites, SITE_OF(thread->place));
    u64 waited = bpf_ktime_get_ns() - thread->since + thread->earlier;
    thread->is_watched = site && !site->is_idle && STATE_OF(thread->place) == ASLEEP &&
                         thread->session.wait && thread->session.peer.socket && thread->kind >= KIND_FUTEX &&
                         thread->kind <= KIND_POLL && waited > READABLE_NS && waited < WATCHED_FOR_NS;
    if (thread->is_watched)
        __sync_fetch_and_add(&settings->watched, 1);
    return 0;
}
