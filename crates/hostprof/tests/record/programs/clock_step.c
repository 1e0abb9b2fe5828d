// Preloaded, it moves the wall clock: an hour back after one second, and a day ahead after two.
#include "common.h"
#include <dlfcn.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
    static int (*real)(clockid_t, struct timespec *);
    static struct timespec began;
    if (!real) {
        real = dlsym(RTLD_NEXT, "clock_gettime");
        real(CLOCK_REALTIME, &began);
    }
    int result = real(clock, time);
    if (clock == CLOCK_REALTIME) {
        double passed = time->tv_sec - began.tv_sec + (time->tv_nsec - began.tv_nsec) / 1e9;
        time->tv_sec += passed > 2 ? 86400 : passed > 1 ? -3600 : 0;
    }
    return result;
}
