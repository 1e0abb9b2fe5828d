#pragma once
#define _GNU_SOURCE
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

// A function that keeps its own frame and name.
#define FRAME __attribute__((noipa))

static atomic_bool stopping;
static pthread_t started[4096];
static int started_count;

static inline double seconds_on(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static inline double now(void) {
    return seconds_on(CLOCK_MONOTONIC);
}

static inline void start(void *(*work)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    int error = pthread_create(&started[started_count++], &attributes, work, argument);
    assert(!error);
}

static inline void stop_after(double seconds) {
    usleep(seconds * 1e6);
    stopping = true;
    while (started_count)
        pthread_join(started[--started_count], 0);
}
