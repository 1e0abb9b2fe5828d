// Usage: async_io libaio|io_uring|registered. Reads a file directly for a second, and then waits in the
// same syscall for a second with no I/O in flight. Under io_uring a read of a pipe is pending throughout.
#include "common.h"
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <sys/syscall.h>

enum { BLOCK = 1 << 20 };
static _Alignas(4096) char block[BLOCK];
static aio_context_t context;
static int file, ring;
static bool is_registered;
static struct io_uring_params layout;
static char *queues;
static struct io_uring_sqe *requests;

static atomic_uint *word(unsigned offset) {
    return (atomic_uint *)(queues + offset);
}

static void submit(struct io_uring_sqe request) {
    unsigned index = *word(layout.sq_off.tail) % layout.sq_entries;
    requests[index] = request;
    word(layout.sq_off.array)[index] = index;
    ++*word(layout.sq_off.tail);
    assert(syscall(SYS_io_uring_enter, ring, 1, 0, 0, 0, 0) == 1);
}

FRAME void await_one(void) {
    if (context) {
        syscall(SYS_io_getevents, context, 1, 1, &(struct io_event){0}, &(struct timespec){1});
        return;
    }
    struct io_uring_getevents_arg limit = {.ts = (size_t)&(struct timespec){1}};
    syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &limit,
            sizeof limit);
    *word(layout.cq_off.head) = *word(layout.cq_off.tail);
}

FRAME void read_block(void) {
    struct iocb request = {.aio_fildes = file, .aio_buf = (size_t)block, .aio_nbytes = BLOCK};
    if (context)
        assert(syscall(SYS_io_submit, context, 1, (struct iocb *[]){&request}) == 1);
    else
        submit((struct io_uring_sqe){.opcode = IORING_OP_READ,
                                     .flags = is_registered ? IOSQE_FIXED_FILE : 0,
                                     .fd = is_registered ? 0 : file,
                                     .addr = (size_t)block,
                                     .len = BLOCK});
    await_one();
}

static void open_ring(void) {
    static char byte;
    int ends[2];
    assert((ring = syscall(SYS_io_uring_setup, 8, &layout)) > 0 && !pipe(ends));
    int access = PROT_READ | PROT_WRITE;
    queues = mmap(0, 4096, access, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    requests = mmap(0, 4096, access, MAP_SHARED, ring, IORING_OFF_SQES);
    assert(!syscall(SYS_io_uring_register, ring, IORING_REGISTER_FILES, &file, 1));
    submit((struct io_uring_sqe){.opcode = IORING_OP_READ, .fd = ends[0], .addr = (size_t)&byte, .len = 1});
}

int main(int count, char **arguments) {
    file = open("table", O_CREAT | O_RDWR | O_DIRECT, 0600);
    assert(write(file, block, BLOCK) == BLOCK);
    is_registered = !strcmp(arguments[1], "registered");
    if (strcmp(arguments[1], "libaio"))
        open_ring();
    else
        assert(!syscall(SYS_io_setup, 128, &context));
    for (double until = now() + 1; now() < until;)
        read_block();
    await_one();
}
