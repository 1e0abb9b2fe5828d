// Goes to sleep in the way that its first argument names, after printing its pid, the address of
// a lock, and its callers' return addresses as libgcc's unwinder finds them.
#define _GNU_SOURCE
#include <alloca.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))

struct {
    char far_into_bss[1 << 20];
    pthread_mutex_t mutex;
} table_cache;

static pthread_mutex_t private_lock;

FRAME void sleep_here(void) {
    void *callers[64];
    int count = backtrace(callers, 64);
    printf("%lx %lx %lx", syscall(SYS_gettid), (long)&table_cache.mutex, (long)&private_lock);
    for (int index = 1; index < count; index++)
        printf(" %lx", (long)callers[index]);
    printf("\n");
    fflush(stdout);
    char byte;
    if (read(0, &byte, 1) != 1)
        _exit(0);
}

FRAME void exported_neighbour(void) {
    puts("never");
}

FRAME static void stripped(void) {
    sleep_here();
}

// Its stack is realigned and of a size known only at run time, so it needs a frame pointer.
FRAME void realigned(int bytes) {
    volatile char aligned[64] __attribute__((aligned(64)));
    volatile char *room = alloca(bytes);
    aligned[0] = room[0] = 0;
    stripped();
    room[0] = aligned[0];
}

FRAME void handler(int number) {
    sleep_here();
}

FRAME void interrupted(void) {
    raise(SIGUSR1);
}

FRAME void *thread_main(void *unused) {
    stripped();
    return unused;
}

FRAME void call_plugin(const char *path) {
    void (*plugin)(void (*)(void)) = dlsym(dlopen(path, RTLD_NOW), "enter");
    plugin(sleep_here);
}

FRAME void read_clock(void) {
    for (struct timespec now;;)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

int main(int argc, char **argv) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (!strcmp(argv[1], "plain")) {
        stripped();
    } else if (!strcmp(argv[1], "realigned")) {
        realigned(argc * 100);
    } else if (!strcmp(argv[1], "signal")) {
        signal(SIGUSR1, handler);
        interrupted();
    } else if (!strcmp(argv[1], "thread")) {
        pthread_t thread;
        pthread_create(&thread, NULL, thread_main, NULL);
        pthread_join(thread, NULL);
    } else if (!strcmp(argv[1], "chroot")) {
        backtrace((void *[1]){0}, 1);
        if (chroot(argv[2]) == 0)
            stripped();
    } else if (!strcmp(argv[1], "clock")) {
        sleep_here();
        read_clock();
    } else if (!strcmp(argv[1], "plugins")) {
        // One fork for each plugin, so that they all load theirs at the same address.
        sleep_here();
        for (int index = 2; index < argc; index++)
            if (index == argc - 1 || fork() == 0) {
                call_plugin(argv[index]);
                break;
            }
    }
    return 0;
}
