// SPDX-License-Identifier: MIT OR Apache-2.0 OR GPL-2.0-only
// Copies stacks to the agent: the first few at each site, and then ever more rarely.
#pragma once
#include "state.h"

enum { PAGE = 4096, EAGER_SAMPLES = 3, FIRST_GAP_NS = 16000000, MOST_GAP_DOUBLINGS = 9 };
enum { MAP_DENYWRITE = 0x800, EAGER_NS = 1000000000 };

// A wake may come from an interrupt, in which some kernels cannot copy a process's memory safely.
static __always_inline bool may_copy_in_wake(void) {
    struct Control *settings = element(&control, 0);
    return settings && settings->copies_in_interrupts;
}

static __always_inline void describe_task(struct Event *event, struct task_struct *task) {
    struct Control *settings = element(&control, 0);
    struct pt_regs *saved = saved_registers(task);
    u32 level = settings ? settings->pid_level : 0;
    event->pid = pid_at_level(task, level);
    event->tid = tid_at_level(task, level);
    event->program = program_of(task);
    event->code_start = task->mm->start_code;
    event->thread = task->pid;
    event->space = address_space(task);
    event->ip = task->flags & (PF_IO_WORKER | PF_EXITING) ? 0 : USER_IP(saved);
    event->sp = saved->sp;
    event->fp = USER_FP(saved);
    event->lr = USER_LR(saved);
    event->amount = stack_in_use(task, event->sp);
    event->runs = 0;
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
static __always_inline bool send_sample(void *context, bool interruptible, u16 tag, u32 slot,
                                        bool with_kernel, bool urgent) {
    u32 index = (bpf_get_smp_processor_id() * 2 + interruptible) % MOST_SCRATCHES;
    struct Scratch *scratch = element(&scratches, index);
    struct Control *settings = element(&control, 0);
    struct Site *site = element(&sites, slot);
    if (!settings || !site)
        return false;
    u64 backlog = bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA);
    if (!scratch || backlog > (urgent ? RING_BYTES - sizeof *scratch : RING_BYTES / 2) ||
        !claim(&scratch->claims)) {
        COUNT_LOSS(lost_samples);
        return false;
    }
    struct Sample *sample = &scratch->sample;
    s64 kernel_bytes = with_kernel ? bpf_get_stack(context, sample->kernel, sizeof sample->kernel, 0) : 0;
    sample->event.kernel_frames = kernel_bytes > 0 ? kernel_bytes >> 3 : 0;
    sample->event.tag = tag;
    sample->event.slot = slot;
    sample->event.identity = site->identity;
    u64 bytes = (u32)copy_stack(index);
    OPAQUE(bytes);
    if (bytes > STACK_BYTES)
        bytes = STACK_BYTES;
    bool is_awaited = urgent || backlog > RING_BYTES / 4 || bpf_ktime_get_ns() < settings->eager_until;
    u64 wakeup = is_awaited ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
    bool is_lost = bpf_ringbuf_output(&events, scratch, sizeof *sample + bytes, wakeup);
    release(&scratch->claims);
    if (is_lost)
        COUNT_LOSS(lost_samples);
    return !is_lost;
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

__noinline int send_wait_end(u32 thread, u64 nanoseconds) {
    struct Event event = {.tag = EVENT_WAIT_END, .thread = thread, .amount = nanoseconds};
    bpf_ringbuf_output(&events, &event, sizeof event, BPF_RB_NO_WAKEUP);
    return 0;
}

struct vm_unmapped_area_info {
    unsigned long length;
} KERNEL;

// A library may take the place of another before the agent reads the samples from either. Its place
// in the ring tells them apart. glibc marks the mmap that reserves a library's addresses with this flag.
SEC("raw_tp")
int on_address_chosen(u64 *arguments) {
    struct task_struct *task = bpf_get_current_task_btf();
    struct Control *settings = element(&control, 0);
    if (!if_target(thread_of(task)) || !settings)
        return 0;
    struct pt_regs *saved = saved_registers(task);
    if (SYSCALL_NUMBER(saved) != BY_ARCHITECTURE(9, 222) || !(FOURTH_ARGUMENT(saved) & MAP_DENYWRITE))
        return 0;
    struct file *file = open_file(task, FIFTH_ARGUMENT(saved));
    struct Library library = {
        .tag = EVENT_LIBRARY,
        .pid = pid_at_level(task, settings->pid_level),
        .space = address_space(task),
        .start = arguments[0],
        .length = BPF_CORE_READ((struct vm_unmapped_area_info *)arguments[1], length),
        .inode = BPF_CORE_READ(file, f_inode, i_ino),
    };
    bpf_probe_read_kernel_str(library.name, sizeof library.name,
                              BPF_CORE_READ(file, f_path.dentry, d_name.name));
    settings->eager_until = bpf_ktime_get_ns() + EAGER_NS;
    if (file)
        bpf_ringbuf_output(&events, &library, sizeof library, BPF_RB_NO_WAKEUP);
    return 0;
}
