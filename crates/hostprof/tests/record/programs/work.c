// Usage: work KIND THREADS SECONDS. It prints its threads' sleeps, lifetimes and CPU time.
#include "common.h"
#include <sys/resource.h>

static pthread_mutex_t ordinary_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_llong lifetimes_us;
static void (*step)(void);

// Too large for the per-thread caches of glibc.
FRAME void allocate(void) {
    void *volatile blocks[64];
    for (int block = 0; block < 64; block++)
        blocks[block] = malloc(2000 + block * 16);
    for (int block = 0; block < 64; block++)
        free(blocks[block]);
}

// Too large for any allocator to keep.
FRAME void allocate_hugely(void) {
    char *volatile block = malloc(40 << 20);
    block[1 << 20] = 1;
    free(block);
}

#define SPIN(rounds)                                                                                         \
    for (volatile int round = 0; round < rounds; round++) {                                                  \
    }

FRAME void contend(void) {
    pthread_mutex_lock(&ordinary_lock);
    free(*(void *volatile[]){malloc(32)});
    SPIN(2000);
    pthread_mutex_unlock(&ordinary_lock);
}

// Every other thread holds a lock while it competes with the rest for the allocator.
FRAME void allocate_under_lock(void) {
    static atomic_int threads;
    static _Thread_local int number;
    number = number ? number : ++threads;
    bool locks = number % 2;
    if (locks)
        pthread_mutex_lock(&ordinary_lock);
    allocate();
    if (locks)
        pthread_mutex_unlock(&ordinary_lock);
}

FRAME void checksum(void) {
    SPIN(3000000);
}

FRAME void compress(void) {
    SPIN(500000);
}

FRAME void compute(void) {
    checksum();
    compress();
}

FRAME void ask_the_kernel(void) {
    static char zeros[1 << 20];
    int file = open("/dev/zero", O_RDONLY);
    assert(read(file, zeros, sizeof zeros) > 0);
    close(file);
}

FRAME void doze(void) {
    usleep(250000);
}

FRAME void hold_and_doze(void) {
    pthread_mutex_lock(&ordinary_lock);
    usleep(stopping ? 0 : 100000);
    pthread_mutex_unlock(&ordinary_lock);
    usleep(1000);
}

// Each depth of the stack is a place of waiting of its own, and so there are thousands.
FRAME int descend(int depth) {
    usleep(1);
    return depth ? descend(depth - 1) + 1 : 0;
}

FRAME void storm(void) {
    descend(6000);
}

FRAME void *repeat(void *unused) {
    double began = now();
    while (!stopping)
        step();
    lifetimes_us += (long long)((now() - began) * 1e6);
    return 0;
}

static const struct {
    const char *name;
    void (*step)(void);
} kinds[] = {
    {"allocate", allocate},
    {"allocate_hugely", allocate_hugely},
    {"allocate_under_lock", allocate_under_lock},
    {"contend", contend},
    {"compute", compute},
    {"ask_the_kernel", ask_the_kernel},
    {"doze", doze},
    {"hold_and_doze", hold_and_doze},
    {"storm", storm},
};

int main(int count, char **arguments) {
    double began = now();
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++)
        if (!strcmp(arguments[1], kinds[kind].name))
            step = kinds[kind].step;
    if (getenv("NEW_ROOT"))
        assert(!chroot(getenv("NEW_ROOT")));
    for (int thread = atoi(arguments[2]); thread; thread--)
        start(repeat, 0);
    puts("started");
    fflush(stdout);
    stop_after(atof(arguments[3]));
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("sleeps %ld\n", usage.ru_nvcsw);
    printf("lifetimes %f\ncpu %f\n", lifetimes_us / 1e6 + now() - began,
           seconds_on(CLOCK_PROCESS_CPUTIME_ID));
}
