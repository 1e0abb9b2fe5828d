// Two threads on one CPU take turns at a futex, each working on for a while after it wakes the other.
// It prints what the scheduler counted for them.
#define _GNU_SOURCE
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { TURNS = 30000 };
static atomic_int turn;
static atomic_ullong running_ns, queued_ns, sleeps;

static void work(int steps) {
    for (volatile int step = 0; step < steps; step++) {
    }
}

static void *play(void *side) {
    int own = side != NULL;
    for (int round = 0; round < TURNS; round++) {
        while (turn != own)
            syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, !own, NULL);
        work(6000);
        turn = !own;
        syscall(SYS_futex, &turn, FUTEX_WAKE_PRIVATE, 1);
        work(15000);
    }
    unsigned long long running, queued;
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    sleeps += usage.ru_nvcsw;
    if (fscanf(fopen("/proc/thread-self/schedstat", "r"), "%llu %llu", &running, &queued) == 2) {
        running_ns += running;
        queued_ns += queued;
    }
    return NULL;
}

int main(void) {
    cpu_set_t one_cpu = {0};
    CPU_SET(sched_getcpu(), &one_cpu);
    sched_setaffinity(0, sizeof one_cpu, &one_cpu);
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    pthread_t other;
    pthread_create(&other, NULL, play, &turn);
    play(NULL);
    pthread_join(other, NULL);
    printf("cpu %f\nrunqueue %f\nsleeps %llu\n", running_ns / 1e9, queued_ns / 1e9, sleeps);
}
