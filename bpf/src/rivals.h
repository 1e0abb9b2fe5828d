// SPDX-License-Identifier: MIT OR Apache-2.0 OR GPL-2.0-only
// Who had the CPU while a thread waited for it. Each CPU keeps a log of its latest turns.
#pragma once
#include "site_table.h"

enum { EXACT_TURNS = 6, MOST_INSTANTS = 16, LOGGED_NS_PER_INSTANT = 8000000 };

// Kept off the stack, of which a chain of calls may use only 512 bytes.
MAP(rival_searches, BPF_MAP_TYPE_PERCPU_ARRAY, u32, struct Search, 1, 0);

static __always_inline struct Turn *turn_before(struct Cpu *cpu, u64 turns_back) {
    u64 index = cpu->latest_turn - turns_back;
    OPAQUE(index);
    return &cpu->turns[index % TURNS];
}

// Turns that one rival takes in a row are one.
static __always_inline void log_turn(struct Cpu *cpu, struct task_struct *task, struct Thread *thread,
                                     u64 now) {
    struct Turn turn = {.ended = now};
    if (!task->pid) {
        turn.site = SITE_IDLE_RIVAL;
    } else if (if_target(thread)) {
        turn.site = SITE_TARGET_RIVAL;
    } else {
        const u64 *name = (const u64 *)task->group_leader->comm;
        turn.name[0] = name[0];
        turn.name[1] = name[1];
        turn.flags = thread ? FLAG_CLIENT : task->flags & PF_KTHREAD ? FLAG_KERNEL_THREAD : 0;
    }
    struct Turn *latest = turn_before(cpu, 0);
    u64 differences = (latest->name[0] ^ turn.name[0]) | (latest->name[1] ^ turn.name[1]) |
                      (latest->site ^ turn.site) | (latest->flags ^ turn.flags);
    cpu->latest_turn -= mask_if_less(0, differences >> 1 | (differences & 1));
    *turn_before(cpu, 0) = turn;
}

__noinline int charge_rival(const struct Turn *turn, bool delays_client, u64 nanoseconds) {
    if (!turn)
        return 0;
    struct Moment moment = moment_at(turn->ended, false);
    u32 site = turn->site;
    struct Search *search = site ? 0 : element(&rival_searches, 0);
    if (search) {
        search->name[0] = turn->name[0];
        search->name[1] = turn->name[1];
        search->refused[POOL_SUBJECTS] = 0;
        search->key.kind = KIND_RIVAL;
        search->key.flags = turn->flags;
        // Kernel threads come numbered by CPU, and of those the first seven letters say enough.
        bool numbered = turn->flags & FLAG_KERNEL_THREAD;
        search->key.ip = numbered ? 0 : turn->name[1];
        site = split_site(search, SITE_OTHER_RIVALS, SPLIT_RIVAL, turn->name[0] << (numbered ? 8 : 0));
        count_pooled(moment, search->refused, nanoseconds);
    }
    struct Row *row = row_of(moment, site);
    struct Detail *detail = delays_client ? detail_of(site) : 0;
    if (detail)
        __sync_fetch_and_add(&detail->behind[0], nanoseconds);
    else if (row)
        row->count += nanoseconds;
    return 0;
}

// It calls nothing, since Linux 6.1 has no stack to spare for a deeper chain of calls.
__noinline int turns_since(u64 instant) {
    struct Cpu *cpu = element(&cpus, 0);
    if (!cpu)
        return 0;
    u64 back = 0;
#pragma unroll
    for (u64 step = TURNS / 2; step; step /= 2)
        back += step & mask_if_less(instant, turn_before(cpu, back + step)->ended);
    return back;
}

// Splits a wait that ends now among the turns that it spanned. What lies before the last few goes to
// whoever ran at evenly spaced instants of it, from a random start. That is right on average, and costs
// the same for any length of queue. A CPU that switches seldom can afford more instants.
__noinline int blame_rivals(u64 now, u64 waited, bool delays_client) {
    struct Cpu *cpu = element(&cpus, 0);
    if (!cpu)
        return 0;
    u64 start = now - waited, end = now;
#pragma unroll
    for (int back = 0; back < EXACT_TURNS; back++) {
        if (end <= start)
            return 0;
        u64 began = later_of(start, turn_before(cpu, back + 1)->ended);
        charge_rival(turn_before(cpu, back), delays_client, end - began);
        end = began;
    }
    if (end <= start)
        return 0;
    u64 oldest = turn_before(cpu, TURNS - 1)->ended, logged_from = later_of(start, oldest);
    u64 instants = MIN((now - oldest) / LOGGED_NS_PER_INSTANT + 1, MOST_INSTANTS);
    u64 share = (end - start) / instants;
    u64 spacing = (end - logged_from) / instants, first = logged_from + mix(now, 0) % (spacing + 1);
#pragma unroll
    for (u64 instant = 0; instant < MOST_INSTANTS; instant++) {
        OPAQUE(instants);
        if (instant >= instants)
            break;
        charge_rival(turn_before(cpu, (u32)turns_since(first + instant * spacing)), delays_client, share);
    }
    return 0;
}

// Of the load generator only the time in the run queue is kept. Its `since` is 0 while it sleeps.
static __always_inline void end_client_queueing(struct Moment moment, struct Thread *client) {
    u64 since = client->since;
    struct Row *row = row_of(moment, SITE_CLIENT_QUEUED);
    if (!since || since > moment.now || !row)
        return;
    row->count += moment.now - since;
    blame_rivals(moment.now, moment.now - since, true);
}
