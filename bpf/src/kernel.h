// SPDX-License-Identifier: MIT OR Apache-2.0 OR GPL-2.0-only
// Basic types, constants and helpers for every program.
#pragma once

typedef unsigned char u8, __u8;
typedef unsigned short u16, __u16, __be16;
typedef unsigned int u32, __u32, __be32, __wsum;
typedef unsigned long long u64, __u64;
typedef int s32, __s32;
typedef long long s64, __s64;

#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>

enum {
    BPF_MAP_TYPE_HASH = 1,
    BPF_MAP_TYPE_ARRAY = 2,
    BPF_MAP_TYPE_PERCPU_HASH = 5,
    BPF_MAP_TYPE_PERCPU_ARRAY = 6,
    BPF_MAP_TYPE_LRU_HASH = 9,
    BPF_MAP_TYPE_STACK = 23,
    BPF_MAP_TYPE_RINGBUF = 27,
    BPF_MAP_TYPE_TASK_STORAGE = 29,
};
enum { BPF_ANY = 0, BPF_NOEXIST = 1 };
enum { BPF_F_NO_PREALLOC = 1, BPF_F_MMAPABLE = 1024 };
enum { BPF_RB_NO_WAKEUP = 1, BPF_RB_FORCE_WAKEUP = 2, BPF_RB_AVAIL_DATA = 0 };
enum { BPF_LOCAL_STORAGE_GET_F_CREATE = 1 };

// Marks a kernel struct, of which only the fields that are read are declared.
#define KERNEL __attribute__((preserve_access_index))

#define MAP(name, map_type, key_type, value_type, entries, flags)                                            \
    struct {                                                                                                 \
        __uint(type, map_type);                                                                              \
        __uint(max_entries, entries);                                                                        \
        __uint(map_flags, flags);                                                                            \
        __type(key, key_type);                                                                               \
        __type(value, value_type);                                                                           \
    } name SEC(".maps")

// Keeps the compiler from reasoning about a value: a bound that the verifier needs stays, and
// arithmetic is not turned back into the branches that multiply the verifier's paths.
#define OPAQUE(value) asm volatile("" : "+r"(value))
#define IN_ORDER() asm volatile("" ::: "memory")

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define MIN(a, b) ((a) < (b) ? (a) : (b))

static __always_inline void *element(void *array, u32 index) {
    return bpf_map_lookup_elem(array, &index);
}

// In a per-CPU array, from which the agent reckons what the program costs.
static __always_inline void count_run(void *runs) {
    u64 *count = element(runs, 0);
    if (count)
        ++*count;
}

// All ones if a < b, otherwise 0. Both must be below 2^63.
static __always_inline u64 mask_if_less(u64 a, u64 b) {
    s64 difference = a - b;
    OPAQUE(difference);
    return difference >> 63;
}

static __always_inline u64 later_of(u64 a, u64 b) {
    return a + ((b - a) & mask_if_less(a, b));
}

static __always_inline void *pointer_at(const void *kernel_array, u32 index) {
    void *pointer = 0;
    bpf_probe_read_kernel(&pointer, sizeof pointer, kernel_array + index * sizeof pointer);
    return pointer;
}

// A pointer that the verifier knows, as a plain number.
static __always_inline u64 address_of(void *pointer) {
    return (u64)pointer_at(&pointer, 0);
}

// The recording's histogram bucket, four to a doubling, for 4 ns and up.
static __always_inline u64 bucket_of(u64 nanoseconds) {
    u64 rest = nanoseconds, doublings = 0;
#pragma unroll
    for (int shift = 32; shift; shift /= 2) {
        u64 step = mask_if_less(0, rest >> shift) & shift;
        rest >>= step;
        doublings += step;
    }
    return doublings * 4 + (nanoseconds >> ((doublings - 2) & 63) & 3);
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
