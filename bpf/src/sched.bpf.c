// SPDX-License-Identifier: MIT OR Apache-2.0 OR GPL-2.0-only
// Times every state of every thread of the target, by the site where the thread last slept.
#include "passes.h"
#include "rivals.h"

// Only the thread's next sleep, or its exit, shows that a sync has returned.
static __always_inline void finish_sync(struct Moment moment, struct Thread *thread) {
    struct Row *row = thread->sync_site ? row_of(moment, thread->sync_site) : 0;
    if (row) {
        row->count++;
        describe_wait(thread->sync_site, thread->sync_woken - thread->sync_started, 0);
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
                     : (u16)site_of_sleep(task, thread, saved, state, BEGINNING);
    struct Site *site = element(&sites, number);
    if (!site)
        return;
    follow_sync(moment, task, thread, number);
    thread->behind = site->behind;
    thread->sampled = sample_if_due(context, moment, EVENT_WAIT, number, site);
    thread->sleep_signature = signature;
    if (site->is_idle)
        thread->idle_sp = saved->sp;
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
        describe_wait(SITE_OF(thread->place), waited + thread->earlier, waited);
    }
    if (UNLIKELY(thread->sampled))
        send_wait_end(task->pid, waited + thread->earlier);
    if (UNLIKELY(thread->is_watched))
        stop_watching(thread);
    thread->sampled = false;
}

static __always_inline bool stays_runnable(u32 state, bool preempted) {
    return preempted || !state || state == TASK_WAKING;
}

static __always_inline void switch_out(void *context, struct Moment moment, struct task_struct *task,
                                       struct Thread *thread, struct Meter *meter, bool preempted) {
    u32 state = task->__state;
    thread->provisional = false;
    compare_with_kernel(meter, task, thread, moment.now);
    // It was woken unseen.
    if (UNLIKELY(STATE_OF(thread->place) == ASLEEP))
        drop_wait(thread, task->pid, moment.now);
    thread->sleeps = task->nvcsw;
    thread->earlier = thread->is_unread = 0;
    if (stays_runnable(state, preempted)) {
        leave_statement(&thread->session, 0, 0, moment.now);
        move_within_site(moment, thread, RUNNING, QUEUED);
    } else if (UNLIKELY(state & TASK_DEAD)) {
        finish_sync(moment, thread);
        forget_thread(moment, task, thread);
    } else {
        go_to_sleep(context, moment, task, thread, state);
        meter->uncounted_sleeps += thread->stalls || (thread->sync_site && thread->sync_woken != moment.now);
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
    thread->queued = waited;
    change_state(moment, thread, row, SITE_OF(place), QUEUED, RUNNING);
    return waited;
}

SEC("tp_btf/sched_switch")
int on_sched_switch(u64 *context) {
    struct task_struct *previous = (void *)context[1], *next = (void *)context[2];
    bool preempted = (bool)context[0];
    struct Cpu *cpu = element(&cpus, 0);
    struct Control *settings = element(&control, 0);
    struct Meter *meter = own_meter();
    if (!cpu || !settings || !meter)
        return 0;
    struct Moment moment = this_moment(false);
    struct Thread *leaving = thread_of(previous);
    log_turn(cpu, previous, leaving, moment.now);
    follow_starting_client(settings, previous, moment.now);
    charge(meter, if_target(leaving) ? SWITCH_COST_NS + TARGET_COST_NS : SWITCH_COST_NS, moment.now);

    struct Thread *arriving = thread_of(next);
    if (arriving && is_current(settings, next, arriving, next->nvcsw, false)) {
        if (if_target(arriving))
            blame_rivals(moment.now, switch_in(no_earlier(moment, arriving), next, arriving), false);
        else if (if_client(arriving))
            end_client_queueing(moment, arriving);
    }

    bool sleeps = !stays_runnable(previous->__state, preempted);
    // The kernel has counted this sleep already.
    if (!leaving || !is_current(settings, previous, leaving, previous->nvcsw - sleeps, false))
        return 0;
    if (if_target(leaving)) {
        switch_out(context, no_earlier(moment, leaving), previous, leaving, meter, preempted);
    } else if (if_client(leaving)) {
        leaving->since = sleeps ? 0 : moment.now;
        if (previous->__state & TASK_DEAD)
            forget_thread(moment, previous, leaving);
    }
    return 0;
}

static __always_inline void follow_to_waker(void *context, struct Moment moment, struct Thread *sleeper,
                                            struct Thread *waker, struct Site *site) {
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
        inherit_holdups(sleeper, waker, SITE_OF(sleeper->place), began, moment.now);
    bool is_peer = on_condition && is_same_condition(waker->bitset_futex, sleeper->futex);
    struct Detail *detail = is_peer ? detail_of(SITE_OF(sleeper->place)) : 0;
    if (detail)
        __sync_fetch_and_add(&detail->behind[BEHIND_PEER], (moment.now - sleeper->since) >> HOLDUP_SHIFT);
    if (may_copy_in_wake())
        sample_if_due(context, moment, EVENT_WAKER, SITE_OF(sleeper->place), site);
}

SEC("tp_btf/sched_waking")
int on_sched_waking(u64 *context) {
    struct task_struct *task = (void *)context[0];
    struct Thread *sleeper = thread_of(task);
    struct Control *settings = element(&control, 0);
    if (!settings)
        return 0;
    // Between slices it may be attached alone, to see who ends the waits that are being watched.
    if (!settings->is_traced && !(sleeper && sleeper->is_watched && sleeper->sleeps == task->nvcsw))
        return 0;
    if (sleeper && !is_current(settings, task, sleeper, task->nvcsw, true))
        return 0;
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
        follow_to_waker(context, moment, sleeper, waker, site);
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
        ring_alarm(ALARM_NEWCOMER);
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
    struct Control *settings = element(&control, 0);
    if (!settings)
        return 0;
    if (!thread)
        return announce_client(settings, task);
    if (!is_current(settings, task, thread, task->nvcsw, false))
        return 0;
    thread->wait_event_address = thread->session.next_second = thread->session.server = 0;
    u32 site = (u16)site_of_kind(task, thread, KIND_START);
    move_to(this_moment(true), thread, PLACE(site, RUNNING));
    return 0;
}

// Its last switch may fall between slices, and it may not be freed until after the last tick.
SEC("tp_btf/sched_process_exit")
int on_sched_process_exit(u64 *context) {
    struct task_struct *task = bpf_get_current_task_btf();
    struct Thread *thread = if_target(thread_of(task));
    struct Control *settings = element(&control, 0);
    if (thread && settings && !settings->is_traced) {
        settle(task, thread);
        move_to(this_moment(true), thread, PLACE(SITE_OF(thread->place), UNTIMED));
    }
    return 0;
}

SEC("tp_btf/sched_process_free")
int on_sched_process_free(u64 *context) {
    struct task_struct *task = (void *)context[0];
    struct Thread *thread = thread_of(task);
    if (thread && thread->party)
        forget_thread(this_moment(true), task, thread);
    return 0;
}

SEC("perf_event")
int on_cpu_sample(void *context) {
    struct task_struct *task = bpf_get_current_task_btf();
    struct Thread *thread = if_target(thread_of(task));
    struct Control *settings = element(&control, 0);
    struct Meter *meter = own_meter();
    if (meter)
        meter->timer_ticks++;
    // A stall's CPU time has a site of its own.
    if (!thread || thread->stalls || !settings || settings->cpu_samples >= settings->cpu_sample_limit ||
        bpf_get_prandom_u32() % ALL_SAMPLES >= settings->cpu_sample_share)
        return 0;
    __sync_fetch_and_add(&settings->cpu_samples, 1);
    u64 now = bpf_ktime_get_ns();
    thread->session.was_followed &= thread->sleeps == task->nvcsw;
    if (has_statements(&thread->session, now))
        report_statement(&thread->session, IN_TIMER, SEEN_ON_CPU, now, false);
    send_sample(context, false, EVENT_CPU, SITE_OF(thread->place), true, false);
    return 0;
}

// Reads the statements of quiet sessions between slices: at each switch of a thread that has blocked others,
// and at all switches while the kernel keeps the other programs waiting to be attached.
SEC("perf_event")
int on_untraced_switch(void *context) {
    struct task_struct *task = bpf_get_current_task_btf();
    struct Thread *thread = if_target(thread_of(task));
    struct Control *settings = element(&control, 0);
    u64 now = bpf_ktime_get_ns();
    if (!thread || !settings || settings->is_traced || !has_statements(&thread->session, now) ||
        !stays_quiet(&thread->session))
        return 0;
    struct Server *server = server_of(&thread->session);
    struct pt_regs *saved = saved_registers(task);
    // PostgreSQL polls for locks too, and a server with threads only for its client.
    u8 kind = server && server->text.is_thread_local ? traits_of(saved) & KIND_MASK : KIND_OTHER;
    bool is_idle =
        task->__state && (saved->sp == thread->idle_sp || kind == KIND_POLL || kind == KIND_RECEIVE);
    thread->session.switches++;
    thread->session.was_followed = false;
    report_statement(&thread->session, IN_TRACEPOINT, is_idle ? SEEN_FINISHED : SEEN_RUNNING, now, true);
    return 0;
}

static __always_inline int begin_stall(void *context, u8 kind) {
    struct task_struct *task = bpf_get_current_task_btf();
    struct Thread *thread = if_target(thread_of(task));
    struct Control *settings = element(&control, 0);
    if (!thread || !settings || !is_current(settings, task, thread, task->nvcsw, false) || thread->stalls++)
        return 0;
    if (STATE_OF(thread->place) == ASLEEP)
        drop_wait(thread, task->pid, settings->paused_at);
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
    struct Control *settings = element(&control, 0);
    if (!thread || !settings || !thread->stalls)
        return 0;
    bool may_move = is_current(settings, task, thread, task->nvcsw, false);
    if (--thread->stalls || !may_move)
        return 0;
    struct Moment moment = this_moment(true);
    struct Row *row = row_of(moment, SITE_OF(thread->place));
    u64 stalled = moment.now - thread->stall_started;
    if (row) {
        row->count++;
        describe_wait(SITE_OF(thread->place), stalled, 0);
    }
    add_holdup(thread, thread->stall_started, moment.now, BEHIND_MEMORY);
    if (thread->sampled)
        send_wait_end(task->pid, stalled);
    thread->sampled = false;
    move_to(moment, thread, PLACE(thread->site_before_stall, RUNNING));
    return 0;
}

SEC("raw_tp")
int on_sync_call(void *context) {
    struct Thread *thread = thread_of(bpf_get_current_task_btf());
    count_probe();
    if (if_target(thread)) {
        thread->sync_calls++;
        thread->sync_called = bpf_ktime_get_ns();
    }
    return 0;
}
