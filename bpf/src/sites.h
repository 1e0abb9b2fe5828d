// SPDX-License-Identifier: MIT OR Apache-2.0 OR GPL-2.0-only
// Finds the site of a wait. Functions that are not static are verified once, on their own.
#pragma once
#include "state.h"
#include "syscalls.h"

enum { MOST_CHILDREN = 48, MOST_FILES = 32, MOST_RIVALS = 160, CALLER_LEVELS = 3 };

// A key, and what it takes to describe its site should that be new.
struct Search {
    struct Key key;
    u64 task;
    u64 file, dentry;
    u64 lock;
    u64 name[2];
};

static __always_inline u64 mix(u64 hash, u64 word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

static __always_inline u64 hash_of(const struct Key *key) {
    const u64 *words = (const u64 *)key;
    u64 hash = 1;
#pragma unroll
    for (u32 word = 0; word < sizeof *key / sizeof *words; word++)
        hash = mix(hash, words[word]);
    return hash;
}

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

static __always_inline u8 behind_by_kind(const struct Key *key) {
    switch (key->kind) {
    case KIND_SYNC:
        return BEHIND_SYNC;
    case KIND_FILE_READ:
    case KIND_FILE_WRITE:
    case KIND_AIO:
        return BEHIND_DISK;
    case KIND_SEND:
        return BEHIND_NETWORK;
    case KIND_STOPPED:
        return BEHIND_STOPPED;
    default:
        if (key->flags & FLAG_IO_WAIT)
            return BEHIND_DISK;
        return key->kind >= KIND_FAULT && key->kind <= KIND_RECLAIM ? BEHIND_MEMORY : BEHIND_NOTHING;
    }
}

__noinline int describe_site(const struct Search *search, u32 number) {
    struct Site *site = element(&sites, number);
    struct Control *settings = element(&control, 0);
    if (!search || !site || !settings)
        return 0;
    struct task_struct *task = (void *)search->task;
    struct dentry *dentry = (void *)search->dentry;
    site->key = search->key;
    site->lock = search->lock;
    site->pid = pid_at_level(task, settings->pid_level);
    __builtin_memcpy(site->thread, search->name, sizeof site->thread);
    BPF_CORE_READ_STR_INTO(&site->process, task, group_leader, comm);
    if (dentry) {
        site->device = BPF_CORE_READ(dentry, d_inode, i_sb, s_dev);
        const void *directory = BPF_CORE_READ(dentry, d_parent, d_name.name);
        bpf_probe_read_kernel_str(site->directory, sizeof site->directory, directory);
        if (search->key.split == SPLIT_FILE)
            bpf_probe_read_kernel_str(site->file, sizeof site->file, BPF_CORE_READ(dentry, d_name.name));
    }
    site->behind = behind_by_kind(&search->key);
    IN_ORDER();
    site->ready = true;
    return 0;
}

static __always_inline u32 add_site(struct Search *search, u64 hash, u32 otherwise) {
    u32 number;
    if (bpf_map_pop_elem(&free_sites, &number))
        return otherwise;
    describe_site(search, number);
    // Should another CPU have added the key meanwhile, this site is used once and no more.
    bpf_map_update_elem(&site_by_hash, &hash, &number, BPF_NOEXIST);
    return number;
}

// With no room for a new site, a wait goes to the parent, to a coarser site, or to its kind's own.
__noinline int find_uncached_site(struct Search *search, u64 hash) {
    struct Control *settings = element(&control, 0);
    if (!search || !settings)
        return KIND_OTHER;
    u32 *known = bpf_map_lookup_elem(&site_by_hash, &hash);
    if (known)
        return *known;
    struct Key *key = &search->key;
    if (key->split) {
        struct Site *parent = element(&sites, key->parent);
        u16 most = key->split == SPLIT_RIVAL  ? MOST_RIVALS
                   : key->split == SPLIT_FILE ? MOST_FILES
                                              : MOST_CHILDREN;
        if (!parent || parent->children >= most || settings->crowded)
            return key->parent;
        parent->children++;
        return add_site(search, hash, key->parent);
    }
    if (settings->crowded) {
        key->depth = key->role = 0;
        hash = hash_of(key);
        if ((known = bpf_map_lookup_elem(&site_by_hash, &hash)))
            return *known;
    }
    return add_site(search, hash, key->kind);
}

static __always_inline u32 find_site(struct Search *search) {
    u64 hash = hash_of(&search->key);
    u64 *cached = element(&site_cache, hash % CACHED_SITES);
    if (!cached)
        return KIND_OTHER;
    u64 entry = *cached;
    if ((entry ^ hash) >> 16 == 0)
        return (u16)entry;
    u16 site = find_uncached_site(search, hash);
    *cached = hash >> 16 << 16 | site;
    return site;
}

static __always_inline u32 split_site(struct Search *search, u32 parent, u16 split, u64 object) {
    search->key.parent = parent;
    search->key.split = split;
    search->key.object = object;
    return find_site(search);
}

// The site of a sleep that may be on a file: split by file, and past a limit by directory.
__noinline int find_file_site(struct Search *search) {
    if (!search)
        return KIND_OTHER;
    struct Key *key = &search->key;
    struct file *file = (void *)search->file;
    // Nothing but a file sleeps in a sync.
    u32 type = file && key->kind == KIND_SYNC ? S_IFREG : BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT;
    if (type != S_IFREG && type != S_IFBLK && type != S_IFDIR)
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
    search->dentry = (u64)dentry;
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
    search->lock = address;
    u32 site = split_site(search, parent, SPLIT_LOCK, address);
    if (site == parent)
        search->lock = 0;
    return site;
}

// Different callers can sleep at one address and depth. Where this stack first differs from the
// site's first, the frames below are alike, so that word is a return address too and splits the site.
__noinline int split_by_callers(struct Search *search, u32 number, u64 sp) {
    struct Cpu *cpu = element(&cpus, 0);
    if (!search || !cpu)
        return number;
    for (int level = 0; level < CALLER_LEVELS; level++) {
        struct Site *site = element(&sites, number);
        if (!site)
            break;
        u64 bytes = site->callers.bytes;
        OPAQUE(bytes);
        if (!bytes || bytes > CALLER_BYTES || bpf_probe_read_user(cpu->stack_top, bytes, (void *)sp))
            break;
        u64 found = 0, slot;
        for (slot = 0; slot < CALLER_SLOTS && site->callers.addresses[slot]; slot++) {
            u64 word = *(u64 *)&cpu->stack_top[site->callers.offsets[slot] & (CALLER_BYTES - 8)];
            // The upper bits may hold an arm64 pointer signature.
            if ((word ^ site->callers.addresses[slot]) << 16) {
                found = word << 16 | (slot + 1);
                break;
            }
        }
        if (!found)
            return split_site(search, number, SPLIT_SAME_CALLERS, 0);
        u32 child = split_site(search, number, SPLIT_CALLER, found);
        if (child == number)
            break;
        number = child;
    }
    return number;
}

static __always_inline u32 postgres_wait_event(struct Control *settings, struct Thread *thread, u32 space) {
    u64 index = space % EVENT_SOURCES;
    OPAQUE(index);
    struct EventSource *source = &settings->event_sources[index & (EVENT_SOURCES - 1)];
    u32 event = 0;
    if (source->space != space)
        return 0;
    if (thread->wait_event_address)
        bpf_probe_read_user(&event, sizeof event, (void *)thread->wait_event_address);
    // A backend moves its event into shared memory as it starts.
    if (!event) {
        bpf_probe_read_user(&thread->wait_event_address, sizeof(u64), (void *)source->pointer);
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
    search->key.space = address_space(task);
}

static __always_inline u32 site_of_kind(struct task_struct *task, struct Thread *thread, u8 kind) {
    struct Search search = {};
    start_search(&search, task, thread, kind);
    thread->kind = kind;
    return find_site(&search);
}

// The site of a task that is going to sleep, or with `seeded` of one that is not the current task.
static __always_inline u32 site_of_sleep(struct task_struct *task, struct Thread *thread,
                                         struct pt_regs *saved, u32 state, bool seeded) {
    struct Control *settings = element(&control, 0);
    if (!settings)
        return KIND_OTHER;
    struct Search search = {};
    struct Key *key = &search.key;
    start_search(&search, task, thread, KIND_OTHER);
    key->flags = seeded ? FLAG_SEEDED : 0;

    bool uninterruptible = (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE;
    if (uninterruptible)
        key->flags |= FLAG_UNINTERRUPTIBLE | BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait) * FLAG_IO_WAIT;
    bool stopped = state & (TASK_STOPPED_OR_TRACED | TASK_FROZEN) || task->jobctl & JOBCTL_TRAP_FREEZE;
    if (stopped || task->flags & (PF_IO_WORKER | PF_EXITING)) {
        key->kind = stopped ? KIND_STOPPED : task->flags & PF_IO_WORKER ? KIND_KERNEL_WORKER : KIND_OTHER;
        thread->kind = key->kind;
        return find_site(&search);
    }

    u8 traits = traits_of(saved);
    u64 argument = FIRST_ARGUMENT(saved), sp = saved->sp;
    key->kind = traits & KIND_MASK;
    key->ip = USER_IP(saved);
    key->depth = THREAD_POINTER(task) - sp;
    if (!seeded)
        key->wait_event = postgres_wait_event(settings, thread, key->space);

    u32 site;
    if ((traits & KIND_MASK) == KIND_FUTEX) {
        if (is_bitset_wait(SECOND_ARGUMENT(saved))) {
            key->kind = KIND_FUTEX_BITSET;
            thread->bitset_futex = argument;
        }
        thread->futex = argument;
        // A wait event names the lock already.
        site = key->wait_event ? find_site(&search) : site_of_lock(&search, task, settings, argument);
        if (!seeded && !key->wait_event)
            site = split_by_callers(&search, site, sp);
    } else if (traits & ON_DESCRIPTOR && (uninterruptible || (traits & KIND_MASK) == KIND_SYNC)) {
        search.file = (u64)open_file(task, argument);
        site = find_file_site(&search);
    } else {
        // Any instruction can fault, and a site for each would use them all up.
        if ((traits & KIND_MASK) == KIND_FAULT)
            key->ip = key->depth = 0;
        site = find_site(&search);
    }
    thread->kind = key->kind;
    return site;
}
