// Workers that answer their clients as fast as they can, and are all stopped for 15 ms in each second
// and once for 300 ms. It prints how long they waited, by their own clocks.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { WORKERS = 4 };

struct Gate {
    pthread_rwlock_t lock;
    _Atomic long opened_ns, waited_ns;
};
struct Gate brief_gate = {.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};
struct Gate long_gate = {.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};

static long read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline __attribute__((always_inline)) void pass(struct Gate *gate) {
    long arrived = read_ns(CLOCK_MONOTONIC);
    pthread_rwlock_rdlock(&gate->lock);
    if (gate->opened_ns > arrived)
        gate->waited_ns += gate->opened_ns - arrived;
    pthread_rwlock_unlock(&gate->lock);
}

__attribute__((noinline)) void pass_brief_gate(void) {
    pass(&brief_gate);
}

__attribute__((noinline)) void pass_long_gate(void) {
    pass(&long_gate);
}

__attribute__((noinline)) void hold_shut(struct Gate *gate, int milliseconds) {
    pthread_rwlock_wrlock(&gate->lock);
    usleep(milliseconds * 1000);
    gate->opened_ns = read_ns(CLOCK_MONOTONIC);
    pthread_rwlock_unlock(&gate->lock);
}

static void *serve(void *socket) {
    for (char byte; recv((long)socket, &byte, 1, 0) == 1; send((long)socket, &byte, 1, 0)) {
        pass_brief_gate();
        pass_long_gate();
        for (long until = read_ns(CLOCK_MONOTONIC) + 30000; read_ns(CLOCK_MONOTONIC) < until;) {
        }
    }
    return 0;
}

static void *ask(void *socket) {
    for (char byte = 0; send((long)socket, &byte, 1, 0) == 1 && recv((long)socket, &byte, 1, 0) == 1;) {
    }
    return 0;
}

int main(int count, char **arguments) {
    long began = read_ns(CLOCK_MONOTONIC);
    for (int worker = 0; worker < WORKERS; worker++) {
        int ends[2];
        pthread_t thread;
        socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
        pthread_create(&thread, 0, serve, (void *)(long)ends[0]);
        pthread_create(&thread, 0, ask, (void *)(long)ends[1]);
    }
    for (int second = 0; second < atoi(arguments[1]); second++) {
        usleep(985000);
        hold_shut(&brief_gate, 15);
        if (second == 2) {
            usleep(400000);
            hold_shut(&long_gate, 300);
        }
    }
    usleep(100000);
    printf("brief_gate %f\nlong_gate %f\n", brief_gate.waited_ns / 1e9, long_gate.waited_ns / 1e9);
    printf("cpu %f\n", read_ns(CLOCK_PROCESS_CPUTIME_ID) / 1e9);
    printf("lifetimes %f\n", (2 * WORKERS + 1) * (read_ns(CLOCK_MONOTONIC) - began) / 1e9);
}
