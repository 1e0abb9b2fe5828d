// SPDX-License-Identifier: MIT OR Apache-2.0 OR GPL-2.0-only
// Finds the site of a wait.
#pragma once
#include "aio.h"
#include "site_table.h"
#include "syscalls.h"

enum { CALLER_LEVELS = 3, SMALLEST_PAGE = 4096, PRECEDENTS = 16384 };
_Static_assert(SHARD_ROWS == 1 << 12, "a precedent has 12 bits for its site");

// Digits are left out, so that `conn12` and `conn345` share their sites.
__noinline int role_of(u64 first_half, u64 second_half) {
    u64 hash = 0, in_name = -1;
#pragma unroll
    for (int index = 0; index < 16; index++) {
        u64 letter = (index < 8 ? first_half : second_half) >> index % 8 * 8 & 0xff;
        in_name &= mask_if_less(0, letter);
        u64 counts = in_name & (mask_if_less(letter, '0') | mask_if_less('9', letter));
        hash += (hash * 130 + letter) & counts;
    }
    return mix(hash, 0);
}

// The site of a sleep that may be on a file: split by file or, if that is refused, by directory.
__noinline int find_file_site(struct Search *search) {
    if (!search)
        return KIND_OTHER;
    struct Key *key = &search->key;
    struct file *file = (void *)search->subject;
    // Nothing but a file sleeps in a sync.
    if (!(file && key->kind == KIND_SYNC) && !is_stored(file))
        return find_site(search);

    if (key->kind == KIND_RECEIVE)
        key->kind = KIND_FILE_READ;
    if (key->kind == KIND_SEND)
        key->kind = KIND_FILE_WRITE;
    if (key->kind == KIND_FILE_WRITE && BPF_CORE_READ(file, f_flags) & O_DSYNC)
        key->kind = KIND_SYNC;
    // One fsync sleeps in several ways, and is one wait.
    if (key->kind == KIND_SYNC)
        key->flags &= FLAG_SEEDED;
    u32 parent = find_site(search);

    struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);
    search->subject = (u64)dentry;
    // The kernel's hash of a name covers its directory too.
    u32 site = split_site(search, parent, SPLIT_FILE, BPF_CORE_READ(dentry, d_name.hash_len));
    if (site != parent)
        return site;
    return split_site(search, parent, SPLIT_DIRECTORY, BPF_CORE_READ(dentry, d_parent, d_name.hash_len));
}

// Only a static lock has a name that outlives the process, and there are few of them.
static __always_inline bool is_static(struct task_struct *task, struct Control *settings, u64 address) {
    if (address >= task->mm->start_data && address < task->mm->start_brk)
        return true;
    u64 bounds_below = 0;
#pragma unroll
    for (u64 step = STATIC_BOUNDS / 2; step; step /= 2) {
        u64 rise = ~mask_if_less(address, settings->static_bounds[bounds_below + step - 1]) & step;
        // Otherwise clang adds with an OR, after which Linux 6.1 knows no bounds.
        OPAQUE(rise);
        bounds_below += rise;
    }
    return bounds_below & 1;
}

static __always_inline u32 site_of_lock(struct Search *search, struct task_struct *task,
                                        struct Control *settings, u64 address) {
    u32 parent = find_site(search);
    if (!is_static(task, settings, address))
        return parent;
    search->subject = address;
    u32 site = split_site(search, parent, SPLIT_LOCK, address);
    if (site == parent)
        search->subject = 0;
    return site;
}

// The first return address that differs from the site's, above the number of its frame, or 0.
// It has no branch, since Linux 6.1 takes the loop that clang makes of one for an endless loop.
static __always_inline u64 first_other_caller(const struct Callers *callers, const u8 *stack_top) {
    u64 found = 0;
#pragma unroll
    for (int slot = CALLER_SLOTS - 1; slot >= 0; slot--) {
        u64 word = *(u64 *)&stack_top[callers->offsets[slot] & (CALLER_BYTES - 8)];
        // Only the place within the page is the same in each process of a program.
        u64 known = callers->addresses[slot] << 16 >> 16;
        u64 differs = mask_if_less(0, known) & mask_if_less(0, (word ^ known) % SMALLEST_PAGE);
        found ^= (found ^ (word % SMALLEST_PAGE << 16 | (slot + 1))) & differs;
    }
    return found;
}

// Different callers can sleep at one address and depth. Where this stack first differs from the
// site's first, the frames below are alike, so that word is a return address too and splits the site.
__noinline int split_by_callers(struct Search *search, u32 number, u64 sp) {
    struct Cpu *cpu = element(&cpus, 0);
    if (!search || !cpu)
        return number;
#pragma unroll
    for (int level = 0; level < CALLER_LEVELS; level++) {
        struct Site *site = element(&sites, number);
        if (!site)
            break;
        u64 bytes = site->callers.bytes;
        OPAQUE(bytes);
        if (!bytes || bytes > CALLER_BYTES || bpf_probe_read_user(cpu->stack_top, bytes, (void *)sp))
            break;
        u64 found = first_other_caller(&site->callers, cpu->stack_top);
        // What waited at a lock's site before its callers were known must not be taken for these.
        if (!found)
            return is_on_futex(&search->key) ? split_site(search, number, SPLIT_SAME_CALLERS, 0) : number;
        u32 child = split_site(search, number, SPLIT_CALLER, found);
        if (child == number)
            break;
        number = child;
    }
    return number;
}

static __always_inline u32 postgres_wait_event(struct Control *settings, struct task_struct *task,
                                               struct Thread *thread, u32 program) {
    u64 offset = 0;
#pragma unroll
    for (int index = 0; index < EVENT_SOURCES; index++) {
        struct EventSource *source = &settings->event_sources[index];
        offset |= source->offset & mask_if_less(source->program ^ program, 1);
    }
    if (!offset)
        return 0;
    u32 event = 0;
    if (thread->wait_event_address)
        bpf_probe_read_user(&event, sizeof event, (void *)thread->wait_event_address);
    // A backend moves its event into shared memory as it starts.
    if (!event) {
        bpf_probe_read_user(&thread->wait_event_address, sizeof(u64), (void *)task->mm->start_code + offset);
        bpf_probe_read_user(&event, sizeof event, (void *)thread->wait_event_address);
    }
    return event;
}

static __always_inline void start_search(struct Search *search, struct task_struct *task,
                                         struct Thread *thread, u8 kind) {
    const u64 *name = (const u64 *)task->comm;
    search->name[0] = name[0];
    search->name[1] = name[1];
    if (search->name[0] != thread->name[0] || search->name[1] != thread->name[1]) {
        thread->name[0] = search->name[0];
        thread->name[1] = search->name[1];
        thread->role = role_of(search->name[0], search->name[1]);
    }
    search->task = (u64)task;
    search->key.kind = kind;
    search->key.role = thread->role;
    search->key.space = search->program = program_of(task);
}

static __always_inline u32 site_of_kind(struct task_struct *task, struct Thread *thread, u8 kind) {
    struct Search search = {};
    start_search(&search, task, thread, kind);
    thread->kind = kind;
    return find_site(&search);
}

static __always_inline u32 finish_search(struct Search *search, struct Thread *thread, u32 site) {
    thread->kind = search->key.kind;
    thread->refused[POOL_SUBJECTS] = search->refused[POOL_SUBJECTS];
    thread->refused[POOL_GROUPS] = search->refused[POOL_GROUPS];
    return site;
}

// Another task's memory cannot be read, so a thread that went to sleep unseen is taken to be at the
// site of the last one that slept in the same call.
MAP(precedents, BPF_MAP_TYPE_ARRAY, u32, u32, PRECEDENTS, 0);

__noinline int set_precedent(u64 call, u32 site) {
    u32 *precedent = element(&precedents, call % PRECEDENTS), word = call >> 44 << 12 | site;
    // Every CPU reads it, so it is written only when it changes.
    if (precedent && *precedent != word)
        *precedent = word;
    return 0;
}

// Returns 0 if there is none.
__noinline int precedent_of(u64 call, u32 depth) {
    u32 *precedent = element(&precedents, call % PRECEDENTS);
    u32 word = precedent ? *precedent : 0, number = word % SHARD_ROWS;
    struct Site *site = element(&sites, number);
    bool holds = site && word >> 12 == call >> 44 && site->state == SLOT_LIVE && site->key.depth == depth;
    return holds ? number : 0;
}

// What is known of a sleep: all, as it begins; or its registers, with or without leave to guess.
enum Sight { BEGINNING, FOUND, FOUND_USUAL };

static __always_inline u32 site_of_sleep(struct task_struct *task, struct Thread *thread,
                                         struct pt_regs *saved, u32 state, enum Sight sight) {
    bool seeded = sight != BEGINNING;
    struct Control *settings = element(&control, 0);
    if (!settings)
        return KIND_OTHER;
    struct Search search = {};
    struct Key *key = &search.key;
    start_search(&search, task, thread, KIND_OTHER);

    bool uninterruptible = (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE;
    if (uninterruptible)
        key->flags |= FLAG_UNINTERRUPTIBLE | BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait) * FLAG_IO_WAIT;
    bool stopped = state & (TASK_STOPPED_OR_TRACED | TASK_FROZEN) || task->jobctl & JOBCTL_TRAP_FREEZE;
    if (stopped || task->flags & (PF_IO_WORKER | PF_EXITING)) {
        key->kind = stopped ? KIND_STOPPED : task->flags & PF_IO_WORKER ? KIND_KERNEL_WORKER : KIND_OTHER;
        return finish_search(&search, thread, find_site(&search));
    }

    u8 traits = traits_of(saved);
    u64 argument = FIRST_ARGUMENT(saved), sp = saved->sp;
    key->kind = traits & KIND_MASK;
    key->ip = USER_IP(saved) % SMALLEST_PAGE;
    u64 depth = stack_in_use(task, sp);
    key->depth = depth + ((THREAD_POINTER(task) - sp) & mask_if_less(depth, 1));
    // Any instruction can fault, and a site for each would use them all up.
    if ((traits & KIND_MASK) == KIND_FAULT)
        key->ip = key->depth = 0;
    if ((traits & KIND_MASK) == KIND_FUTEX) {
        if (is_bitset_wait(SECOND_ARGUMENT(saved))) {
            key->kind = KIND_FUTEX_BITSET;
            thread->bitset_futex = argument;
        }
        thread->futex = argument;
        key->space = address_space(task);
    }
    u64 call = hash_of(key);
    u32 site;
    if (!seeded) {
        key->wait_event = postgres_wait_event(settings, task, thread, search.program);
    } else {
        // Different callers can sleep at one depth, and only the futex tells them apart.
        bool is_futex = (traits & KIND_MASK) == KIND_FUTEX;
        site = is_futex ? (u16)precedent_of(mix(call, argument), key->depth) : 0;
        if (site)
            return finish_search(&search, thread, site);
        site = (u16)precedent_of(call, key->depth);
        struct Site *like = site ? element(&sites, site) : 0;
        if (!like || (is_futex && !like->key.wait_event && (sight != FOUND_USUAL || like->lock)))
            key->flags |= FLAG_SEEDED;
        else if (traits & ON_DESCRIPTOR || (traits & KIND_MASK) == KIND_AIO)
            key->wait_event = like->key.wait_event;
        else
            return finish_search(&search, thread, site);
    }

    if ((traits & KIND_MASK) == KIND_FUTEX) {
        // A wait event names the lock already.
        site = key->wait_event ? find_site(&search) : site_of_lock(&search, task, settings, argument);
    } else if (traits & ON_DESCRIPTOR && (uninterruptible || (traits & KIND_MASK) == KIND_SYNC)) {
        search.subject = (u64)open_file(task, argument);
        site = find_file_site(&search);
    } else if ((traits & KIND_MASK) == KIND_AIO) {
        // What was submitted to a ring before the recording has not been counted.
        if (!(traits & ON_RING))
            key->flags |= aio_flag((u64)BPF_CORE_READ(task, mm), argument);
        else if (!seeded || settings->epoch)
            key->flags |= ring_flag((u64)entered_ring(task, saved), &search.subject);
        site = find_file_site(&search);
    } else {
        site = find_site(&search);
    }
    if (seeded)
        return finish_search(&search, thread, site);
    if (!key->wait_event)
        site = split_by_callers(&search, (u16)site, sp);
    if (!key->wait_event && (traits & KIND_MASK) == KIND_FUTEX)
        set_precedent(mix(call, argument), (u16)site);
    set_precedent(call, (u16)site);
    return finish_search(&search, thread, site);
}
