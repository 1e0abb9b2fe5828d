// SPDX-License-Identifier: MIT OR Apache-2.0 OR GPL-2.0-only
// What makes tracing resume before its time: busy threads that have stopped, and new sessions.
#pragma once
#include "state.h"

// A wait that has gone on for so many looks without making a stall is left to the slices.
enum { SENTINELS = 32, MOST_LOOKS = 64 };
enum { LONGEST_START_NS = 500000000 };

// A thread that was lately busy.
struct Sentinel {
    u64 task, saved_sp, idle_sp;
    // The kernel's count at the last look.
    u64 sleeps;
    u32 number;
    // For how many looks it has been in one sleep, and not for lack of work.
    u16 looks;
    // The agent has had its chance to see this sleep.
    u16 is_known;
};

struct Sentinels {
    struct Sentinel all[SENTINELS];
};
MAP(sentinels, BPF_MAP_TYPE_ARRAY, u32, struct Sentinels, 1, 0);

static __always_inline struct Sentinel *sentinel_at(u64 index) {
    struct Sentinels *table = element(&sentinels, 0);
    OPAQUE(index);
    return table ? &table->all[index % SENTINELS] : 0;
}

// Where there are more busy threads than places, they take turns.
__noinline int post_sentinel(struct Thread *thread, u32 number, u64 task, u64 saved_sp) {
    struct Control *settings = element(&control, 0);
    struct Sentinel *sentinel = thread ? sentinel_at(thread->sentinel) : 0;
    if (!thread || !sentinel || !settings)
        return 0;
    if (sentinel->task != task) {
        thread->sentinel = settings->next_sentinel++ % SENTINELS;
        if (!(sentinel = sentinel_at(thread->sentinel)))
            return 0;
        *sentinel = (struct Sentinel){.task = task, .saved_sp = saved_sp, .number = number};
    }
    sentinel->idle_sp = thread->idle_sp;
    return 0;
}

static __always_inline void dismiss_sentinel(struct Thread *thread, u32 number) {
    struct Sentinel *sentinel = sentinel_at(thread->sentinel);
    if (sentinel && sentinel->number == number)
        sentinel->task = 0;
}

// Returns what it adds to the weight of a stall.
__noinline int look_at_sentinel(u64 index) {
    struct Sentinel *sentinel = sentinel_at(index);
    if (!sentinel || !sentinel->task)
        return 0;
    struct task_struct *task = (void *)sentinel->task;
    u64 sleeps = BPF_CORE_READ(task, nvcsw);
    if (sleeps != sentinel->sleeps) {
        sentinel->sleeps = sleeps;
        sentinel->looks = sentinel->is_known = 0;
        return 0;
    }
    u32 state = sentinel->is_known ? 0 : BPF_CORE_READ(task, __state);
    if (!state || state & TASK_DEAD)
        return 0;
    bool is_idle = (u64)pointer_at((void *)sentinel->saved_sp, 0) == sentinel->idle_sp &&
                   !(state & TASK_STOPPED_OR_TRACED);
    sentinel->is_known = is_idle || ++sentinel->looks > MOST_LOOKS;
    return sentinel->is_known ? 0 : sentinel->looks;
}

// On one CPU, every few milliseconds, for as long as tracing is in slices.
SEC("perf_event")
int on_watch(void *context) {
    struct Control *settings = element(&control, 0);
    struct Sentinels *table = element(&sentinels, 0);
    struct Meter *meter = own_meter();
    if (!settings || !table || !meter)
        return 0;
    meter->timer_ticks++;
    u32 weight = 0;
#pragma unroll
    for (int index = 0; index < SENTINELS; index++)
        weight += look_at_sentinel(index);
    if (weight < settings->stall_threshold)
        return 0;
#pragma unroll
    for (int index = 0; index < SENTINELS; index++)
        table->all[index].is_known |= mask_if_less(0, table->all[index].looks) & 1;
    ring_alarm(ALARM_STALL);
    return 0;
}

__noinline int stop_watching(struct Thread *thread) {
    struct Control *settings = element(&control, 0);
    if (!thread || !settings)
        return 0;
    thread->is_watched = false;
    __sync_fetch_and_add(&settings->watched, -1);
    if ((s32) * (volatile u32 *)&settings->watched <= 0)
        ring_alarm(ALARM_CALM);
    return 0;
}

// A server that takes a thread from its cache for a Unix socket shows no other sign of a new session.
static __always_inline int announce_client(struct Control *settings, struct task_struct *task) {
    u64 name = *(const u64 *)task->comm, is_client = 0;
#pragma unroll
    for (int index = 0; index < CLIENT_NAMES; index++) {
        u64 difference = settings->client_names[index] ^ name;
        is_client |= mask_if_less(difference >> 1 | (difference & 1), 1);
    }
    if (is_client) {
        settings->starting_client = task->pid;
        settings->starting_until = bpf_ktime_get_ns() + LONGEST_START_NS;
        ring_alarm(ALARM_NEWCOMER);
    }
    return 0;
}

// On a busy host, or with cold caches, it takes a while to get to its first statement.
static __always_inline void follow_starting_client(struct Control *settings, struct task_struct *task,
                                                   u64 now) {
    if (UNLIKELY(now < settings->starting_until) && (u32)task->pid == settings->starting_client)
        ring_alarm(ALARM_NEWCOMER);
}
