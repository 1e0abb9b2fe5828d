// SPDX-License-Identifier: MIT OR Apache-2.0 OR GPL-2.0-only
// What the scheduler programs read of a task, and all that differs between architectures.
#pragma once
#include "kernel.h"

enum {
    TASK_UNINTERRUPTIBLE = 0x2,
    TASK_STOPPED_OR_TRACED = 0xc,
    TASK_DEAD = 0x80,
    TASK_WAKING = 0x200,
    TASK_NOLOAD = 0x400,
    TASK_FROZEN = 0x8000,
};
enum { PF_EXITING = 0x4, PF_IO_WORKER = 0x10, PF_KTHREAD = 0x200000 };
enum { JOBCTL_TRAP_FREEZE = 1 << 23 };
enum { S_IFMT = 0170000, S_IFBLK = 0060000, S_IFREG = 0100000, S_IFDIR = 0040000, O_DSYNC = 010000 };

#if defined(TARGET_x86_64)
#define BY_ARCHITECTURE(x86_64, aarch64) x86_64
struct pt_regs {
    unsigned long bp, r10, r8, si, di, orig_ax, ip, sp;
} KERNEL;
struct thread_struct {
    unsigned long fsbase;
} KERNEL;
#else
#define BY_ARCHITECTURE(x86_64, aarch64) aarch64
struct pt_regs {
    u64 regs[31], sp, pc, orig_x0;
    s32 syscallno;
} KERNEL;
struct thread_struct {
    struct {
        unsigned long tp_value;
    } KERNEL uw;
} KERNEL;
#endif

// Negative outside a syscall.
#define SYSCALL_NUMBER(saved) ((s32)BY_ARCHITECTURE((saved)->orig_ax, (saved)->syscallno))
#define FIRST_ARGUMENT(saved) BY_ARCHITECTURE((saved)->di, (saved)->orig_x0)
#define SECOND_ARGUMENT(saved) BY_ARCHITECTURE((saved)->si, (saved)->regs[1])
#define FOURTH_ARGUMENT(saved) BY_ARCHITECTURE((saved)->r10, (saved)->regs[3])
#define FIFTH_ARGUMENT(saved) BY_ARCHITECTURE((saved)->r8, (saved)->regs[4])
#define USER_IP(saved) BY_ARCHITECTURE((saved)->ip, (saved)->pc)
#define USER_FP(saved) BY_ARCHITECTURE((saved)->bp, (saved)->regs[29])
#define USER_LR(saved) BY_ARCHITECTURE(0, (saved)->regs[30])
#define THREAD_POINTER(task) BY_ARCHITECTURE((task)->thread.fsbase, (task)->thread.uw.tp_value)

struct super_block {
    u32 s_dev;
} KERNEL;
struct inode {
    u16 i_mode;
    unsigned long i_ino;
    struct super_block *i_sb;
} KERNEL;
struct qstr {
    u64 hash_len;
    const unsigned char *name;
} KERNEL;
struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
    struct inode *d_inode;
} KERNEL;
struct path {
    struct dentry *dentry;
} KERNEL;
struct file {
    struct path f_path;
    struct inode *f_inode;
    unsigned int f_flags;
    void *private_data;
} KERNEL;
struct fdtable {
    unsigned int max_fds;
    struct file **fd;
} KERNEL;
struct files_struct {
    struct fdtable *fdt;
} KERNEL;
struct mm_struct {
    unsigned long start_code, end_code, start_data, end_data, start_brk, start_stack;
    struct kioctx_table *ioctx_table;
} KERNEL;
struct upid {
    int nr;
} KERNEL;
struct hlist_head {
    struct hlist_node *first;
} KERNEL;
struct hlist_node {
    struct hlist_node *next;
} KERNEL;
struct pid {
    unsigned int level;
    struct hlist_head tasks[1];
    struct upid numbers[1];
} KERNEL;
struct task_io_accounting {
    u64 syscr, syscw;
} KERNEL;

struct sched_entity {
    u64 exec_start, sum_exec_runtime;
} KERNEL;
struct sched_info {
    unsigned long pcount;
    u64 run_delay, last_arrival;
} KERNEL;

struct task_struct {
    unsigned int __state, flags;
    int on_cpu, wake_cpu;
    struct sched_entity se;
    struct sched_info sched_info;
    unsigned long nvcsw, nivcsw;
    void *stack;
    struct mm_struct *mm;
    int exit_state, pid, tgid;
    unsigned long jobctl;
    unsigned int in_iowait : 1;
    struct task_struct *real_parent, *group_leader;
    struct pid *thread_pid;
    struct hlist_node pid_links[1];
    char comm[16];
    struct files_struct *files;
    struct io_uring_task *io_uring;
    struct task_io_accounting ioac;
    void *bpf_storage;
    struct thread_struct thread;
} KERNEL;

struct bpf_iter__task {
    struct task_struct *task;
} KERNEL;

enum bpf_features { BPF_FEAT_RDONLY_CAST_TO_VOID };

// From Linux 6.17 a program may read through any pointer that it finds in a kernel struct.
#define READS_UNTYPED_POINTERS() bpf_core_enum_value_exists(enum bpf_features, BPF_FEAT_RDONLY_CAST_TO_VOID)

static __always_inline struct pt_regs *saved_registers(struct task_struct *task) {
    return (struct pt_regs *)bpf_task_pt_regs(task);
}

// A kernel that was built without CONFIG_SCHED_INFO has none of these.
#define SCHED_INFO(task, field)                                                                              \
    (bpf_core_field_exists((task)->sched_info.field) ? (task)->sched_info.field : 0)

// The thread's id in the pid namespace at this depth, or 0 if it has none there.
static __always_inline u32 tid_at_level(struct task_struct *task, u32 level) {
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    u32 number = 0;
    if (level <= BPF_CORE_READ(pid, level)) {
        void *numbers = __builtin_preserve_access_index(&pid->numbers);
        bpf_probe_read_kernel(&number, sizeof number, numbers + level * bpf_core_type_size(struct upid));
    }
    return number;
}

static __always_inline u32 pid_at_level(struct task_struct *task, u32 level) {
    return tid_at_level(BPF_CORE_READ(task, group_leader), level);
}

// Tells programs apart by the sizes of their parts, which do not depend on where they are loaded.
static __always_inline u32 program_of(struct task_struct *task) {
    struct mm_struct *mm = task->mm;
    u64 code = mm->end_code - mm->start_code, whole = mm->end_data - mm->start_code;
    return (code * 0x9e3779b97f4a7c15 + whole) * 0xd6e8feb86659fd93 >> 32;
}

// Equal in a process and its forks.
static __always_inline u32 address_space(struct task_struct *task) {
    struct mm_struct *mm = task->mm;
    return (mm->start_stack * 0x9e3779b97f4a7c15 + mm->start_code) * 0xd6e8feb86659fd93 >> 32;
}

static __always_inline struct file *open_file(struct task_struct *task, u32 descriptor) {
    struct fdtable *table = task->files->fdt;
    return descriptor < table->max_fds ? pointer_at(table->fd, descriptor) : 0;
}

// A file, directory or block device, and no socket, pipe or terminal.
static __always_inline bool is_stored(struct file *file) {
    u32 type = BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT;
    return type == S_IFREG || type == S_IFBLK || type == S_IFDIR;
}

// The bytes from the stack pointer to the stack's base, or 0 on a stack that the program made itself.
// A thread's control block lies just above its stack.
static __always_inline u64 stack_in_use(struct task_struct *task, u64 sp) {
    enum { LARGEST_STACK_SHIFT = 26 };
    u64 of_thread = THREAD_POINTER(task) - sp, of_main = task->mm->start_stack + 64 - sp;
    of_thread &= mask_if_less(of_thread >> LARGEST_STACK_SHIFT, 1);
    of_main &= mask_if_less(of_main >> LARGEST_STACK_SHIFT, 1);
    return of_thread + (of_main & mask_if_less(of_thread, 1));
}
