// Waits for the disk in each way there is, and keeps other threads waiting behind an fsync.
#include "common.h"

enum { BLOCK = 4096, BLOCKS = 256 };
static _Alignas(BLOCK) char block[BLOCK];
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER, commit_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t flush_lock = PTHREAD_RWLOCK_INITIALIZER;
static int syncs, reads;

static int create(const char *name, int flags) {
    int file = open(name, O_RDWR | O_CREAT | flags, 0600);
    for (int number = 0; number < BLOCKS; number++)
        assert(write(file, block, BLOCK) == BLOCK);
    return file;
}

FRAME void *sync_the_log(void *unused) {
    int file = create("journal", 0);
    while (!stopping) {
        pthread_mutex_lock(&log_lock);
        pthread_rwlock_wrlock(&flush_lock);
        for (int round = 0; round < 4; round++, syncs++) {
            assert(pwrite(file, block, BLOCK, 0) == BLOCK);
            fsync(file);
        }
        pthread_rwlock_unlock(&flush_lock);
        pthread_mutex_unlock(&log_lock);
        usleep(100);
    }
    return 0;
}

FRAME void *wait_impatiently(void *unused) {
    while (!stopping) {
        double until = seconds_on(CLOCK_REALTIME) + 200e-6;
        struct timespec deadline = {until, (until - (long)until) * 1e9};
        if (!pthread_rwlock_timedrdlock(&flush_lock, &deadline)) {
            pthread_rwlock_unlock(&flush_lock);
            usleep(100);
        }
    }
    return 0;
}

FRAME void *wait_for_the_log(void *unused) {
    while (!stopping) {
        pthread_mutex_lock(&commit_lock);
        pthread_mutex_lock(&log_lock);
        pthread_mutex_unlock(&log_lock);
        pthread_mutex_unlock(&commit_lock);
        usleep(100);
    }
    return 0;
}

FRAME void *wait_for_the_waiter(void *unused) {
    while (!stopping) {
        pthread_mutex_lock(&commit_lock);
        pthread_mutex_unlock(&commit_lock);
        usleep(100);
    }
    return 0;
}

FRAME void *write_through(void *unused) {
    int file = create("synchronous", O_DSYNC);
    for (; !stopping; usleep(5000))
        assert(pwrite(file, block, BLOCK, 0) == BLOCK);
    return 0;
}

FRAME void *read_directly(void *unused) {
    int file = create("table", O_DIRECT);
    for (; !stopping; usleep(5000), reads++)
        assert(pread(file, block, BLOCK, reads % BLOCKS * BLOCK) == BLOCK);
    return 0;
}

FRAME void *fault_pages_in(void *unused) {
    int file = create("mapped", 0);
    fsync(file);
    for (; !stopping; usleep(5000)) {
        posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
        volatile char *page = mmap(0, BLOCK, PROT_READ, MAP_SHARED, file, 0);
        madvise((void *)page, BLOCK, MADV_RANDOM);
        assert(!*page);
        munmap((void *)page, BLOCK);
    }
    return 0;
}

int main(int count, char **arguments) {
    start(sync_the_log, 0);
    start(wait_for_the_log, 0);
    start(wait_for_the_waiter, 0);
    start(wait_impatiently, 0);
    start(write_through, 0);
    start(read_directly, 0);
    start(fault_pages_in, 0);
    stop_after(atof(arguments[1]));
    printf("syncs %d\n", syncs);
}
