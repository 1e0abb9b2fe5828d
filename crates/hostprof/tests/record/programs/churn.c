// Usage: churn SECONDS COUNT. Runs itself COUNT times, each under a name of its own and for a few waits
// on a lock. Then it waits in new places for SECONDS. It prints how often they all slept outside a sync.
#include "common.h"
#include <linux/futex.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static int brief_locks[3], late_lock;

static void time_out(int *lock, long nanoseconds) {
    syscall(SYS_futex, lock, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){0, nanoseconds});
}

static void live_briefly(int number) {
    char name[] = {'a' + number % 26, 'a' + number / 26 % 26, 'a' + number / 676 % 26, 0};
    prctl(PR_SET_NAME, name);
    for (int lock = 0; lock < 3; lock++)
        time_out(&brief_locks[lock], 20000);
}

static long sleeps(int who) {
    struct rusage usage;
    getrusage(who, &usage);
    return usage.ru_nvcsw;
}

static long syncs, sleeps_in_syncs;

FRAME void wait_late(int file) {
    time_out(&late_lock, 2000000);
    assert(write(file, "data", 4) == 4);
    long before = sleeps(RUSAGE_SELF);
    assert(!fsync(file));
    long slept = sleeps(RUSAGE_SELF) - before;
    syncs += slept > 0;
    sleeps_in_syncs += slept;
}

int main(int count, char **arguments) {
    if (count == 2) {
        live_briefly(atoi(arguments[1]));
        return 0;
    }
    for (int child = 0; child < atoi(arguments[2]); child++) {
        char number[16];
        sprintf(number, "%d", child);
        if (!vfork())
            _exit(execl(arguments[0], arguments[0], number, NULL));
        wait(0);
    }
    int file = open("late.wal", O_CREAT | O_WRONLY, 0600), rounds = 0;
    for (double until = now() + atof(arguments[1]); now() < until; rounds++)
        wait_late(file);
    // The kernel counts a process's last switch, at its exit, among its sleeps.
    long of_children = sleeps(RUSAGE_CHILDREN) - atoi(arguments[2]);
    printf("rounds %d\nsyncs %ld\nsleeps %ld\n", rounds, syncs,
           of_children + sleeps(RUSAGE_SELF) - sleeps_in_syncs);
}
