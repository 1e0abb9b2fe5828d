// SPDX-License-Identifier: MIT OR Apache-2.0 OR GPL-2.0-only
// Each CPU has one set of counters that always runs. The target gets what they count during its
// stints, so the cost does not depend on how many threads it has.
#include "kernel.h"

#include "counters.layout.h"

struct task_struct {
    int pid, tgid;
} KERNEL;
struct bpf_perf_event_value {
    u64 counter, enabled, running;
};

enum { BPF_MAP_TYPE_PERF_EVENT_ARRAY = 4 };
// Reading a counter traps in a virtual machine, so a CPU measures at most one stint in this long.
enum { STINT_SPACING_NS = 4000000 };

MAP(pid_pages, BPF_MAP_TYPE_ARRAY, u32, struct PidPage, PID_PAGES, BPF_F_MMAPABLE);
MAP(shares, BPF_MAP_TYPE_ARRAY, u32, struct Share, 1, BPF_F_MMAPABLE);
MAP(runs, BPF_MAP_TYPE_PERCPU_ARRAY, u32, u64, 1, 0);
// One map for each event, since the loader gives such a map one slot for each CPU and no more.
#define EVENT_MAP(number) MAP(event_##number, BPF_MAP_TYPE_PERF_EVENT_ARRAY, u32, u32, 0, 0)
EVENT_MAP(0);
EVENT_MAP(1);
EVENT_MAP(2);
EVENT_MAP(3);
EVENT_MAP(4);
EVENT_MAP(5);
EVENT_MAP(6);
EVENT_MAP(7);
_Static_assert(EVENTS == 8, "each event needs a map");

static __always_inline u8 *membership(u32 pid) {
    struct PidPage *page = element(&pid_pages, pid / PIDS_PER_PAGE);
    return page ? &page->members[pid % PIDS_PER_PAGE] : 0;
}

// Writes for every new process, so that a pid that is used again starts afresh.
SEC("tp_btf/sched_process_fork")
int on_sched_process_fork(u64 *arguments) {
    struct task_struct *parent = (void *)arguments[0], *child = (void *)arguments[1];
    u8 *from = membership(parent->tgid), *to = membership(child->tgid);
    if (from && to && *to != *from)
        *to = *from;
    return 0;
}

static __always_inline void read_counter(struct Share *share, u32 cpu, bool is_start, int event, void *map) {
    struct bpf_perf_event_value now;
    struct Count *start = &share->at_start[event], *total = &share->totals[event];
    if (bpf_perf_event_read_value(map, cpu, &now, sizeof now)) {
        start->running = 0;
    } else if (is_start) {
        *start = (struct Count){now.counter, now.running};
    } else if (start->running) {
        total->value += now.counter - start->value;
        total->running += now.running - start->running;
    }
}

static __always_inline void read_counters(struct Share *share, u32 cpu, bool is_start) {
#define READ(number) read_counter(share, cpu, is_start, number, &event_##number)
    READ(0), READ(1), READ(2), READ(3), READ(4), READ(5), READ(6), READ(7);
}

// Orders stores for a reader on another CPU.
static __always_inline void step(struct Share *share) {
    IN_ORDER();
    __sync_fetch_and_add(&share->sequence, 1);
    IN_ORDER();
}

static __always_inline bool is_member(u32 pid) {
    u8 *member = membership(pid);
    return member && *member;
}

// `is_target` says what this CPU runs from now on.
static __always_inline int change_stint(bool is_target) {
    u32 cpu = bpf_get_smp_processor_id();
    struct Share *share = element(&shares, cpu);
    if (!share)
        return 0;
    if (is_target ? share->is_measured : !share->since)
        return 0;

    u64 now = bpf_ktime_get_ns();
    step(share);
    if (share->since)
        share->target_ns += now - share->since;
    share->since = is_target ? now : 0;
    if (share->is_measured) {
        read_counters(share, cpu, false);
        share->is_measured = false;
    } else if (is_target && now >= share->next_measured) {
        read_counters(share, cpu, true);
        share->is_measured = true;
        share->next_measured = now + STINT_SPACING_NS;
    }
    step(share);
    return 0;
}

SEC("tp_btf/sched_switch")
int on_sched_switch(u64 *arguments) {
    count_run(&runs);
    return change_stint(is_member(((struct task_struct *)arguments[2])->tgid));
}

// The agent runs this on each CPU as a slice begins or ends, since a thread may not switch in one.
SEC("raw_tp")
int on_edge(u64 *begins) {
    return change_stint(is_member(bpf_get_current_pid_tgid() >> 32) & (*begins != 0));
}
