// SPDX-License-Identifier: MIT OR Apache-2.0 OR GPL-2.0-only
// The table of sites: finds a key's site, and admits new ones. The agent frees them again.
// Functions that are not static are verified once, on their own.
#pragma once
#include "state.h"

// A key, and what it takes to describe its site should that be new.
struct Search {
    struct Key key;
    u64 task;
    // The file that the wait is on, and then its dentry; or the address of its lock.
    u64 subject;
    u64 name[2];
    // By pool, the identity of the first site that the search was refused.
    u64 refused[POOLS];
    u32 program;
    u32 parent;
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

static __always_inline bool is_on_futex(const struct Key *key) {
    return key->kind == KIND_FUTEX || key->kind == KIND_FUTEX_BITSET;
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

__noinline int describe_site(const struct Search *search, u32 number, u64 identity) {
    struct Site *site = element(&sites, number);
    if (!search || !site)
        return 0;
    struct task_struct *task = (void *)search->task;
    u16 split = search->key.split;
    site->identity = identity;
    site->key = search->key;
    site->parent = search->parent;
    __builtin_memcpy(site->thread, search->name, sizeof site->thread);
    BPF_CORE_READ_STR_INTO(&site->process, task, group_leader, comm);
    if (split == SPLIT_FILE || split == SPLIT_DIRECTORY) {
        struct dentry *dentry = (void *)search->subject;
        site->device = BPF_CORE_READ(dentry, d_inode, i_sb, s_dev);
        const void *directory = BPF_CORE_READ(dentry, d_parent, d_name.name);
        bpf_probe_read_kernel_str(site->directory, sizeof site->directory, directory);
        if (split == SPLIT_FILE)
            bpf_probe_read_kernel_str(site->file, sizeof site->file, BPF_CORE_READ(dentry, d_name.name));
    } else if (split && is_on_futex(&search->key)) {
        site->lock = search->subject;
    }
    site->behind = behind_by_kind(&search->key);
    IN_ORDER();
    site->state = SLOT_LIVE;
    return 0;
}

// Adds to what a refused site has earned. Candidates that share a counter wear one another down, so
// that the heaviest is left (the Misra-Gries summary). CPUs may race here, which only delays a site.
__noinline int credit_candidate(u64 identity, u64 now, u64 nanoseconds) {
    struct Candidate *candidate = element(&candidates, identity % CANDIDATES);
    if (!identity || !candidate)
        return 0;
    u64 earned = candidate->period == now >> EARNING_PERIOD_SHIFT ? candidate->earned : 0;
    candidate->period = now >> EARNING_PERIOD_SHIFT;
    if (candidate->identity == identity) {
        candidate->earned = earned + nanoseconds;
    } else if (earned > nanoseconds) {
        candidate->earned = earned - nanoseconds;
    } else {
        candidate->identity = identity;
        candidate->earned = nanoseconds - earned;
    }
    return 0;
}

__noinline int credit_refusals(u64 subject, u64 group, u64 now, u64 nanoseconds) {
    credit_candidate(subject, now, nanoseconds);
    credit_candidate(group, now, nanoseconds);
    struct Row *row = row_of(moment_at(now, false), SITE_POOLED);
    if (row)
        row->count += nanoseconds;
    return 0;
}

// For time that went to a coarser site than its own.
static __always_inline void count_pooled(struct Moment moment, const u64 *refused, u64 nanoseconds) {
    if (UNLIKELY(refused[POOL_SUBJECTS] | refused[POOL_GROUPS]))
        credit_refusals(refused[POOL_SUBJECTS], refused[POOL_GROUPS], moment.now, nanoseconds);
}

static __always_inline u64 pool_of(const struct Key *key) {
    return mask_if_less(FIRST_GROUP_SPLIT - 1, key->split) & POOL_GROUPS;
}

// What a newcomer must have earned where `taken` sites exist. reclaim.rs has the same rule.
static __always_inline u64 price(u32 taken, u32 free, u32 step) {
    return taken < free ? 0 : (u64)FIRST_PRICE_NS << MIN((taken - free) / step, 32);
}

// The site of this identity, made if it has earned its price, or 0. A coarse site has no price.
__noinline int admit_site(const struct Search *search, u64 identity, bool is_coarse) {
    u32 *known = bpf_map_lookup_elem(&site_by_identity, &identity);
    if (known)
        return *known;
    struct Control *settings = element(&control, 0);
    struct Candidate *candidate = element(&candidates, identity % CANDIDATES);
    if (!search || !settings || !candidate)
        return 0;
    struct Site *parent = element(&sites, search->parent);
    if (!parent)
        return 0;
    u64 pool = pool_of(&search->key);
    u32 siblings = parent->children_added[pool] - parent->children_retired[pool];
    u64 earned = candidate->identity == identity ? candidate->earned : 0;
    u32 in_use = settings->sites_added - settings->sites_freed;
    if (!is_coarse && earned < price(in_use, settings->free_sites, settings->sites_per_doubling))
        return 0;
    if (search->key.split && earned < price(siblings, FREE_CHILDREN, CHILDREN_PER_DOUBLING))
        return 0;
    u32 number;
    if (bpf_map_pop_elem(&vacant_slots, &number))
        return 0;
    __sync_fetch_and_add(&settings->sites_added, 1);
    if (search->key.split)
        __sync_fetch_and_add(&parent->children_added[pool], 1);
    describe_site(search, number, identity);
    // Should another CPU have added the key meanwhile, the agent counts both slots as one site.
    bpf_map_update_elem(&site_by_identity, &identity, &number, BPF_NOEXIST);
    return number;
}

// A wait that is refused its own site goes to the parent, to a coarser site, or to its kind's own.
__noinline int find_uncached_site(struct Search *search, u64 identity) {
    u16 *cached = element(&site_cache, identity % CACHED_SITES);
    if (!search || !cached)
        return KIND_OTHER;
    u16 number = admit_site(search, identity, false);
    if (number)
        return *cached = number;
    struct Key *key = &search->key;
    u64 *refused = &search->refused[pool_of(key)];
    *refused = *refused ?: identity;
    if (key->split)
        return search->parent;
    key->depth = key->role = 0;
    key->space = search->program;
    return (u16)admit_site(search, hash_of(key), true) ?: key->kind;
}

// Not inlined, since Linux 6.1 would verify all that follows once for each way through it.
__noinline int find_site(struct Search *search) {
    if (!search)
        return KIND_OTHER;
    u64 identity = hash_of(&search->key);
    u16 *cached = element(&site_cache, identity % CACHED_SITES);
    u16 number = cached ? *cached : 0;
    struct Site *site = element(&sites, number);
    // The cache is never cleared, so its slot may have been retired or given to another site.
    if (LIKELY(site && site->identity == identity && site->state == SLOT_LIVE))
        return number;
    return (u16)find_uncached_site(search, identity);
}

static __always_inline u32 split_site(struct Search *search, u32 parent, u16 split, u64 object) {
    struct Site *site = element(&sites, parent);
    if (!site)
        return parent;
    search->parent = parent;
    search->key.parent = site->identity;
    search->key.split = split;
    search->key.object = object;
    return find_site(search);
}
