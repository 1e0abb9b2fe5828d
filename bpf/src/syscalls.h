// SPDX-License-Identifier: MIT OR Apache-2.0 OR GPL-2.0-only
// The kind of wait that each syscall makes.
#pragma once
#include "task.h"
#include "sched.layout.h"

enum {
    KIND_MASK = 0x1f,
    // The first argument is a descriptor, which may be a file's.
    ON_DESCRIPTOR = 0x20,
    SENDS_SIGNAL = 0x40,
    // The first argument is an io_uring.
    ON_RING = 0x80,
};

#define NR(x86_64, aarch64) [BY_ARCHITECTURE(x86_64, aarch64)]

static const u8 syscall_traits[512] = {
    NR(202, 98) = KIND_FUTEX,                       // futex
    NR(449, 449) = KIND_FUTEX_BITSET,               // futex_waitv
    NR(455, 455) = KIND_FUTEX_BITSET,               // futex_wait
    NR(0, 63) = KIND_RECEIVE | ON_DESCRIPTOR,       // read
    NR(19, 65) = KIND_RECEIVE | ON_DESCRIPTOR,      // readv
    NR(45, 207) = KIND_RECEIVE,                     // recvfrom
    NR(47, 212) = KIND_RECEIVE,                     // recvmsg
    NR(299, 243) = KIND_RECEIVE,                    // recvmmsg
    NR(1, 64) = KIND_SEND | ON_DESCRIPTOR,          // write
    NR(20, 66) = KIND_SEND | ON_DESCRIPTOR,         // writev
    NR(40, 71) = KIND_SEND | ON_DESCRIPTOR,         // sendfile
    NR(42, 203) = KIND_SEND,                        // connect
    NR(44, 206) = KIND_SEND,                        // sendto
    NR(46, 211) = KIND_SEND,                        // sendmsg
    NR(307, 269) = KIND_SEND,                       // sendmmsg
    NR(17, 67) = KIND_FILE_READ | ON_DESCRIPTOR,    // pread64
    NR(295, 69) = KIND_FILE_READ | ON_DESCRIPTOR,   // preadv
    NR(327, 286) = KIND_FILE_READ | ON_DESCRIPTOR,  // preadv2
    NR(187, 213) = KIND_FILE_READ | ON_DESCRIPTOR,  // readahead
    NR(221, 223) = KIND_FILE_READ | ON_DESCRIPTOR,  // fadvise64
    NR(18, 68) = KIND_FILE_WRITE | ON_DESCRIPTOR,   // pwrite64
    NR(296, 70) = KIND_FILE_WRITE | ON_DESCRIPTOR,  // pwritev
    NR(328, 287) = KIND_FILE_WRITE | ON_DESCRIPTOR, // pwritev2
    NR(77, 46) = KIND_FILE_WRITE | ON_DESCRIPTOR,   // ftruncate
    NR(285, 47) = KIND_FILE_WRITE | ON_DESCRIPTOR,  // fallocate
    NR(209, 2) = KIND_FILE_WRITE,                   // io_submit
    NR(74, 82) = KIND_SYNC | ON_DESCRIPTOR,         // fsync
    NR(75, 83) = KIND_SYNC | ON_DESCRIPTOR,         // fdatasync
    NR(277, 84) = KIND_SYNC | ON_DESCRIPTOR,        // sync_file_range
    NR(26, 227) = KIND_SYNC,                        // msync
    NR(162, 81) = KIND_SYNC,                        // sync
    NR(306, 267) = KIND_SYNC,                       // syncfs
    NR(208, 4) = KIND_AIO,                          // io_getevents
    NR(333, 292) = KIND_AIO,                        // io_pgetevents
    NR(426, 426) = KIND_AIO | ON_RING,              // io_uring_enter
    NR(43, 202) = KIND_POLL,                        // accept
    NR(288, 242) = KIND_POLL,                       // accept4
    NR(270, 72) = KIND_POLL,                        // pselect6
    NR(271, 73) = KIND_POLL,                        // ppoll
    NR(281, 22) = KIND_POLL,                        // epoll_pwait
    NR(441, 441) = KIND_POLL,                       // epoll_pwait2
    NR(35, 101) = KIND_SLEEP,                       // nanosleep
    NR(230, 115) = KIND_SLEEP,                      // clock_nanosleep
    NR(61, 260) = KIND_SLEEP,                       // wait4
    NR(247, 95) = KIND_SLEEP,                       // waitid
    NR(128, 137) = KIND_SLEEP,                      // rt_sigtimedwait
    NR(130, 133) = KIND_SLEEP,                      // rt_sigsuspend
    NR(219, 128) = KIND_SLEEP,                      // restart_syscall: a timed wait, resumed
    NR(65, 193) = KIND_SYSTEM_LOCK,                 // semop
    NR(220, 192) = KIND_SYSTEM_LOCK,                // semtimedop
    NR(72, 25) = KIND_SYSTEM_LOCK,                  // fcntl
    NR(73, 32) = KIND_SYSTEM_LOCK,                  // flock
    NR(9, 222) = KIND_MAPPING,                      // mmap
    NR(10, 226) = KIND_MAPPING,                     // mprotect
    NR(11, 215) = KIND_MAPPING,                     // munmap
    NR(12, 214) = KIND_MAPPING,                     // brk
    NR(25, 216) = KIND_MAPPING,                     // mremap
    NR(28, 233) = KIND_MAPPING,                     // madvise
    NR(62, 129) = SENDS_SIGNAL,                     // kill
    NR(200, 130) = SENDS_SIGNAL,                    // tkill
    NR(234, 131) = SENDS_SIGNAL,                    // tgkill
#if defined(TARGET_x86_64)
    [7] = KIND_POLL,   // poll
    [23] = KIND_POLL,  // select
    [232] = KIND_POLL, // epoll_wait
    [34] = KIND_SLEEP, // pause
#endif
};

// With no syscall under way, only a page fault puts a thread to sleep.
static __always_inline u8 traits_of(struct pt_regs *saved) {
    u64 number = (u32)SYSCALL_NUMBER(saved);
    OPAQUE(number);
    if (number < sizeof syscall_traits)
        return syscall_traits[number];
    return (s32)number < 0 ? KIND_FAULT : KIND_OTHER;
}

static __always_inline bool is_bitset_wait(u64 futex_operation) {
    enum { COMMAND_MASK = 0x7f, FUTEX_WAIT_BITSET = 9, FUTEX_WAIT_REQUEUE_PI = 11 };
    u32 command = futex_operation & COMMAND_MASK;
    return command == FUTEX_WAIT_BITSET || command == FUTEX_WAIT_REQUEUE_PI;
}
