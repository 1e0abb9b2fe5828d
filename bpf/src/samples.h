// SPDX-License-Identifier: MIT OR Apache-2.0 OR GPL-2.0-only
// Copies stacks to the agent: the first few at each site, and then ever more rarely.
#pragma once
#include "state.h"

enum { PAGE = 4096, EAGER_SAMPLES = 3, FIRST_GAP_NS = 16000000, MOST_GAP_DOUBLINGS = 9 };
enum { LARGEST_STACK = 64 << 20 };

// The bytes from the stack pointer to the stack's base, or 0 on a stack that the program made itself.
// A thread's control block lies just above its stack.
static __always_inline u64 stack_in_use(struct task_struct *task, u64 sp) {
    u64 bytes = MIN(THREAD_POINTER(task) - sp, task->mm->start_stack + 64 - sp);
    return bytes < LARGEST_STACK ? bytes : 0;
}

static __always_inline void describe_task(struct Event *event, struct task_struct *task) {
    struct Control *settings = element(&control, 0);
    struct pt_regs *saved = saved_registers(task);
    event->pid = settings ? pid_at_level(task, settings->pid_level) : 0;
    event->thread = task->pid;
    event->space = address_space(task);
    event->ip = task->flags & (PF_IO_WORKER | PF_EXITING) ? 0 : USER_IP(saved);
    event->sp = saved->sp;
    event->fp = USER_FP(saved);
    event->lr = USER_LR(saved);
    event->amount = stack_in_use(task, event->sp);
}

// Page by page, since one absent page fails a whole read. Returns the bytes copied.
__noinline int copy_stack(u32 scratch_index) {
    struct Scratch *scratch = element(&scratches, scratch_index);
    if (!scratch)
        return 0;
    struct Event *event = &scratch->sample.event;
    describe_task(event, bpf_get_current_task_btf());
    u64 wanted = !event->ip ? 0 : event->amount ?: STACK_BYTES, copied = 0;
    for (int page = 0; page <= STACK_BYTES / PAGE; page++) {
        u64 from = event->sp + copied, bytes = PAGE - from % PAGE;
        OPAQUE(copied);
        if (copied >= wanted || copied > STACK_BYTES)
            break;
        if (bpf_probe_read_user(scratch->stack + copied, bytes, (void *)from) && !event->amount)
            break;
        // Through memory, so that the verifier sees each round alike.
        *(volatile u32 *)&scratch->copied = copied + bytes;
        copied = *(volatile u32 *)&scratch->copied;
    }
    return MIN(copied, wanted);
}

// `urgent` is for a site's first stack, for which half of the ring is kept free.
static __always_inline bool send_sample(void *context, bool interruptible, u16 tag, u32 site,
                                        bool with_kernel, bool urgent) {
    u32 index = bpf_get_smp_processor_id() * 2 + interruptible;
    struct Scratch *scratch = element(&scratches, index);
    u64 backlog = bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA);
    if (!scratch || backlog > (urgent ? RING_BYTES - sizeof *scratch : RING_BYTES / 2)) {
        COUNT_LOSS(lost_samples);
        return false;
    }
    struct Sample *sample = &scratch->sample;
    s64 kernel_bytes = with_kernel ? bpf_get_stack(context, sample->kernel, sizeof sample->kernel, 0) : 0;
    sample->event.kernel_frames = kernel_bytes > 0 ? kernel_bytes >> 3 : 0;
    sample->event.tag = tag;
    sample->event.site = site;
    u64 bytes = (u32)copy_stack(index);
    OPAQUE(bytes);
    if (bytes > STACK_BYTES)
        bytes = STACK_BYTES;
    u64 wakeup = urgent || backlog > RING_BYTES / 8 ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
    if (!bpf_ringbuf_output(&events, scratch, sizeof *sample + bytes, wakeup))
        return true;
    COUNT_LOSS(lost_samples);
    return false;
}

static __always_inline u64 gap_after(u16 samples) {
    return samples < EAGER_SAMPLES ? 0
                                   : (u64)FIRST_GAP_NS << MIN(samples - EAGER_SAMPLES, MOST_GAP_DOUBLINGS);
}

// The site is written only when a sample is due, so all CPUs can keep it in their caches.
static __always_inline bool sample_if_due(void *context, struct Moment moment, u16 tag, u32 number,
                                          struct Site *site) {
    u64 *due = tag == EVENT_WAIT ? &site->next_wait_sample : &site->next_waker_sample;
    u16 *samples = tag == EVENT_WAIT ? &site->wait_samples : &site->waker_samples;
    if (moment.now < *due)
        return false;
    // The kernel's side of a futex, a poll or a timer says nothing.
    u8 kind = site->key.kind;
    bool with_kernel = tag == EVENT_WAIT && (site->key.flags & FLAG_UNINTERRUPTIBLE || kind == KIND_OTHER ||
                                             (kind >= KIND_FAULT && kind <= KIND_RECLAIM));
    bool sent =
        send_sample(context, moment.interruptible, tag, number, with_kernel, tag == EVENT_WAIT && !*samples);
    *samples += sent && *samples < 0xffff;
    *due = moment.now + (sent ? gap_after(*samples) : FIRST_GAP_NS);
    return sent;
}

static __always_inline void send_wait_end(struct task_struct *task, u64 nanoseconds) {
    struct Event event = {.tag = EVENT_WAIT_END, .thread = task->pid, .amount = nanoseconds};
    bpf_ringbuf_output(&events, &event, sizeof event, BPF_RB_NO_WAKEUP);
}
