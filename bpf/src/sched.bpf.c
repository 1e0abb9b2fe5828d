// SPDX-License-Identifier: MIT OR Apache-2.0 OR GPL-2.0-only
// Times every state of every thread of the target, by the site where the thread last slept.
#include "blame.h"
#include "rivals.h"
#include "samples.h"
#include "statements.h"

enum { MOST_ANCESTORS = 24, SEED_SAMPLES = 6 };

// Changes between two syncs of a thread, and not between two sleeps of one sync.
static __always_inline u32 sync_marker(struct task_struct *task, struct Thread *thread) {
    bool counts_calls = bpf_core_field_exists(task->ioac.syscr);
    return thread->sync_calls + (counts_calls ? task->ioac.syscr + task->ioac.syscw : 0);
}

// Only the thread's next sleep, or its exit, shows that a sync has returned.
static __always_inline void finish_sync(struct Moment moment, struct Thread *thread) {
    struct Row *row = thread->sync_site ? row_of(moment, thread->sync_site) : 0;
    if (row) {
        row->count++;
        count_latency(row, thread->sync_woken - thread->sync_started);
    }
    thread->sync_site = 0;
}

static __always_inline void follow_sync(struct Moment moment, struct task_struct *task, struct Thread *thread,
                                        u32 site) {
    if (thread->sync_site == site && thread->sync_marker == sync_marker(task, thread)) {
        thread->held_up_since = thread->since;
        return;
    }
    finish_sync(moment, thread);
    thread->held_up_since = moment.now;
    if (thread->kind == KIND_SYNC) {
        thread->sync_site = site;
        thread->sync_marker = sync_marker(task, thread);
        if (thread->sync_called > thread->since)
            thread->held_up_since = thread->sync_called;
        thread->sync_started = thread->held_up_since;
        thread->sync_woken = moment.now;
    }
}

// Where the file system announces each sync, the later sleeps of one need no search for its file.
static __always_inline bool is_in_same_sync(struct task_struct *task, struct Thread *thread, u64 signature) {
    return thread->sync_site && signature == thread->sleep_signature &&
           thread->sync_started == thread->sync_called && thread->sync_marker == sync_marker(task, thread);
}

static __always_inline u64 signature_of(struct task_struct *task, struct pt_regs *saved, u32 state) {
    u64 call = (u64)state << 32 ^ (u32)SYSCALL_NUMBER(saved) ^ task->jobctl;
    return ((USER_IP(saved) << 20) + saved->sp) * 0x9e3779b97f4a7c15 +
           FIRST_ARGUMENT(saved) * 0xd6e8feb86659fd93 + call;
}

static __always_inline void go_to_sleep(void *context, struct Moment moment, struct task_struct *task,
                                        struct Thread *thread, u32 state) {
    struct pt_regs *saved = registers_of(task, thread);
    u64 signature = signature_of(task, saved, state);
    if (thread->stalls) {
        move_to(moment, thread, PLACE(SITE_OF(thread->place), ASLEEP));
        return;
    }
    u32 number = is_in_same_sync(task, thread, signature)
                     ? thread->sync_site
                     : (u16)site_of_sleep(task, thread, saved, state, false);
    struct Site *site = element(&sites, number);
    if (!site)
        return;
    follow_sync(moment, task, thread, number);
    thread->behind = site->behind;
    thread->sampled = sample_if_due(context, moment, EVENT_WAIT, number, site);
    thread->sleep_signature = signature;
    leave_statement(&thread->session, number, site, moment.now);
    move_to(moment, thread, PLACE(number, ASLEEP));
}

static __always_inline void end_wait(struct Moment moment, struct task_struct *task, struct Thread *thread,
                                     struct Row *row, struct Thread *waker) {
    u64 waited = moment.now - thread->since;
    if (UNLIKELY(thread->stalls))
        return;
    if (thread->session.wait)
        end_statement_wait(task, thread, waker, moment.now);
    count_pooled(moment, thread->refused, waited);
    if (UNLIKELY(thread->sync_site)) {
        thread->sync_woken = moment.now;
    } else {
        row->count++;
        count_latency(row, waited);
    }
    if (UNLIKELY(thread->sampled))
        send_wait_end(task, waited);
}

static __always_inline bool stays_runnable(u32 state, bool preempted) {
    return preempted || !state || state == TASK_WAKING;
}

static __always_inline void switch_out(void *context, struct Moment moment, struct task_struct *task,
                                       struct Thread *thread, bool preempted) {
    u32 state = task->__state;
    thread->provisional = false;
    if (stays_runnable(state, preempted)) {
        leave_statement(&thread->session, 0, 0, moment.now);
        move_within_site(moment, thread, RUNNING, QUEUED);
    } else if (UNLIKELY(state & TASK_DEAD)) {
        finish_sync(moment, thread);
        move_to(moment, thread, PLACE(0, UNTIMED));
        give_up_seat(task);
    } else {
        go_to_sleep(context, moment, task, thread, state);
    }
}

// Returns the time spent in the run queue.
static __always_inline u64 switch_in(struct Moment moment, struct task_struct *task, struct Thread *thread) {
    u32 place = thread->place;
    u64 waited = moment.now - thread->since;
    struct Row *row = row_of(moment, SITE_OF(place));
    if (!row)
        return 0;
    if (STATE_OF(place) == ASLEEP) {
        // It was woken while still on its way out.
        waited = 0;
        end_wait(moment, task, thread, row, 0);
        change_state(moment, thread, row, SITE_OF(place), ASLEEP, QUEUED);
    } else if (UNLIKELY(STATE_OF(place) != QUEUED)) {
        move_to(moment, thread, PLACE(SITE_OF(place), QUEUED));
    }
    end_holdups(thread, moment.now, waited);
    change_state(moment, thread, row, SITE_OF(place), QUEUED, RUNNING);
    return waited;
}

SEC("tp_btf/sched_switch")
int on_sched_switch(u64 *context) {
    struct task_struct *previous = (void *)context[1], *next = (void *)context[2];
    bool preempted = (bool)context[0];
    struct Cpu *cpu = element(&cpus, 0);
    if (!cpu)
        return 0;
    struct Moment moment = this_moment(false);
    struct Thread *leaving = thread_of(previous);
    log_turn(cpu, previous, leaving, moment.now);

    struct Thread *arriving = thread_of(next);
    if (if_target(arriving))
        blame_rivals(moment.now, switch_in(no_earlier(moment, arriving), next, arriving), false);
    else if (if_client(arriving))
        end_client_queueing(moment, arriving);

    if (if_target(leaving)) {
        switch_out(context, no_earlier(moment, leaving), previous, leaving, preempted);
    } else if (if_client(leaving)) {
        leaving->since = stays_runnable(previous->__state, preempted) ? moment.now : 0;
        if (previous->__state & TASK_DEAD)
            give_up_seat(previous);
    }
    return 0;
}

static __always_inline void follow_to_waker(void *context, struct Moment moment, struct Thread *sleeper,
                                            struct Thread *waker, struct Row *row, struct Site *site) {
    bool on_condition = sleeper->kind == KIND_FUTEX_BITSET;
    u64 began = on_condition ? start_of_timed_sleeps(sleeper) : sleeper->since;
    if (!waker && !on_condition)
        return;
    bool was_held_up = waker && waker->last_holdup_end > began && sleeper->behind == BEHIND_NOTHING;
    if (LIKELY(!on_condition && !was_held_up && moment.now < site->next_waker_sample))
        return;
    bool is_woken = waker && is_waking(registers_of(bpf_get_current_task_btf(), waker), sleeper);
    if (on_condition)
        note_timeout(sleeper, began, is_woken ? 0 : moment.now);
    if (!is_woken)
        return;
    if (was_held_up)
        inherit_holdups(sleeper, waker, row, began, moment.now);
    if (on_condition && is_same_condition(waker->bitset_futex, sleeper->futex))
        row->behind[BEHIND_PEER] += (moment.now - sleeper->since) >> HOLDUP_SHIFT;
    if (may_copy_in_wake())
        sample_if_due(context, moment, EVENT_WAKER, SITE_OF(sleeper->place), site);
}

SEC("tp_btf/sched_waking")
int on_sched_waking(u64 *context) {
    struct task_struct *task = (void *)context[0];
    struct Thread *sleeper = thread_of(task);
    if (if_client(sleeper) && !sleeper->since)
        sleeper->since = bpf_ktime_get_ns();
    struct Thread *waker = if_target(thread_of(bpf_get_current_task_btf()));
    if (!if_target(sleeper)) {
        if (waker)
            note_reply(&waker->session);
        return 0;
    }
    if (STATE_OF(sleeper->place) != ASLEEP)
        return 0;
    u32 number = SITE_OF(sleeper->place);
    struct Site *site = element(&sites, number);
    if (!site)
        return 0;
    struct Moment moment = no_earlier(this_moment(false), sleeper);
    struct Row *row = row_of(moment, number);
    if (!row)
        return 0;
    end_wait(moment, task, sleeper, row, waker);

    if (sleeper->kind >= KIND_FUTEX && sleeper->kind <= KIND_POLL)
        follow_to_waker(context, moment, sleeper, waker, row, site);
    change_state(moment, sleeper, row, number, ASLEEP, QUEUED);
    return 0;
}

SEC("tp_btf/task_newtask")
int on_task_newtask(u64 *context) {
    struct task_struct *task = (void *)context[0];
    struct Thread *parent = thread_of(bpf_get_current_task_btf());
    if (!parent)
        return 0;
    struct Thread *thread = new_thread(task);
    if (!thread)
        return 0;
    thread->party = parent->party;
    if (thread->party == PARTY_TARGET) {
        u32 site = (u16)site_of_kind(task, thread, KIND_START);
        move_to(this_moment(true), thread, PLACE(site, QUEUED));
    } else {
        thread->since = bpf_ktime_get_ns();
    }
    return 0;
}

// What it does from here on is no longer the old program's.
SEC("tp_btf/sched_process_exec")
int on_sched_process_exec(u64 *context) {
    struct task_struct *task = bpf_get_current_task_btf();
    struct Thread *thread = if_target(thread_of(task));
    if (!thread)
        return 0;
    thread->wait_event_address = thread->session.next_second = thread->session.server = 0;
    u32 site = (u16)site_of_kind(task, thread, KIND_START);
    move_to(this_moment(true), thread, PLACE(site, RUNNING));
    return 0;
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
    u32 number = (u16)(asleep ? site_of_sleep(task, thread, saved_registers(task), state, true)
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
    if (asleep && site && site->wait_samples++ < SEED_SAMPLES) {
        struct Event event = {.tag = EVENT_SEED, .slot = number, .identity = site->identity};
        describe_task(&event, task);
        // The end of the wait gives its stack a weight.
        thread->sampled = !bpf_ringbuf_output(&events, &event, sizeof event, BPF_RB_NO_WAKEUP);
    }
    if (asleep && site)
        report_sleeper(task, &thread->session, number, site, moment.now);
    return 0;
}

SEC("perf_event")
int on_cpu_sample(void *context) {
    struct Thread *thread = if_target(thread_of(bpf_get_current_task_btf()));
    struct Control *settings = element(&control, 0);
    struct Cpu *cpu = element(&cpus, 0);
    // A stall's CPU time has a site of its own.
    if (thread && !thread->stalls && settings && cpu && ++cpu->cpu_samples >= settings->cpu_sample_stride) {
        cpu->cpu_samples = 0;
        u64 now = bpf_ktime_get_ns();
        if (has_statements(&thread->session, now))
            report_statement(&thread->session, IN_TIMER, SEEN_ON_CPU, now);
        send_sample(context, false, EVENT_CPU, SITE_OF(thread->place), true, false);
    }
    return 0;
}

static __always_inline int begin_stall(void *context, u8 kind) {
    struct task_struct *task = bpf_get_current_task_btf();
    struct Thread *thread = if_target(thread_of(task));
    if (!thread || thread->stalls++)
        return 0;
    u32 number = (u16)site_of_kind(task, thread, kind);
    struct Site *site = element(&sites, number);
    struct Moment moment = this_moment(true);
    thread->site_before_stall = SITE_OF(thread->place);
    thread->stall_started = moment.now;
    thread->sampled = site && sample_if_due(context, moment, EVENT_WAIT, number, site);
    move_to(moment, thread, PLACE(number, RUNNING));
    return 0;
}

SEC("raw_tp")
int on_compaction(void *context) {
    return begin_stall(context, KIND_COMPACTION);
}

SEC("raw_tp")
int on_reclaim(void *context) {
    return begin_stall(context, KIND_RECLAIM);
}

SEC("raw_tp")
int on_stall_end(void *context) {
    struct task_struct *task = bpf_get_current_task_btf();
    struct Thread *thread = if_target(thread_of(task));
    if (!thread || !thread->stalls || --thread->stalls)
        return 0;
    struct Moment moment = this_moment(true);
    struct Row *row = row_of(moment, SITE_OF(thread->place));
    u64 stalled = moment.now - thread->stall_started;
    if (row) {
        row->count++;
        count_latency(row, stalled);
    }
    add_holdup(thread, thread->stall_started, moment.now, BEHIND_MEMORY);
    if (thread->sampled)
        send_wait_end(task, stalled);
    move_to(moment, thread, PLACE(thread->site_before_stall, RUNNING));
    return 0;
}

SEC("raw_tp")
int on_sync_call(void *context) {
    struct Thread *thread = thread_of(bpf_get_current_task_btf());
    if (if_target(thread)) {
        thread->sync_calls++;
        thread->sync_called = bpf_ktime_get_ns();
    }
    return 0;
}
