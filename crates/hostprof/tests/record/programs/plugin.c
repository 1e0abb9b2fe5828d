// A library that is busy for a while, in a function named by the macro NAME.
#include "common.h"

FRAME void NAME(double seconds) {
    for (double until = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < until;)
        for (volatile int step = 0; step < 100000; step++) {
        }
}
