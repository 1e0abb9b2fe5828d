// Usage: attribution KIND SECONDS [THREADS]. It plants time that is easily given to the wrong caller,
// lock, file, neighbour or library, and prints what it measured itself.
#include "common.h"
#include <dlfcn.h>
#include <sys/resource.h>

static double deadline;

static double time_running(void) {
    return seconds_on(CLOCK_THREAD_CPUTIME_ID);
}

static double time_queued(void) {
    static _Thread_local int file;
    char text[80] = {0};
    file = file ? file : open("/proc/thread-self/schedstat", O_RDONLY);
    assert(pread(file, text, sizeof text - 1, 0) > 0);
    return atof(strchr(text, ' ')) / 1e9;
}

// Grows only while the thread sleeps, however busy the host is.
static double time_asleep(void) {
    for (;;) {
        double queued = time_queued(), awake = now() - time_running();
        if (queued == time_queued())
            return awake - queued;
    }
}

static pthread_mutex_t *wanted;
static int hold_us;
static sem_t asked, held;

static void *hold_when_asked(void *unused) {
    while (!sem_wait(&asked)) {
        pthread_mutex_t *lock = wanted;
        int microseconds = hold_us;
        pthread_mutex_lock(lock);
        sem_post(&held);
        usleep(microseconds);
        pthread_mutex_unlock(lock);
    }
    return 0;
}

FRAME double take(pthread_mutex_t *lock, int microseconds) {
    wanted = lock;
    hold_us = microseconds;
    sem_post(&asked);
    sem_wait(&held);
    double before = time_asleep();
    pthread_mutex_lock(lock);
    pthread_mutex_unlock(lock);
    return time_asleep() - before;
}

FRAME double wait_briefly(pthread_mutex_t *lock) {
    return take(lock, 10);
}

FRAME double wait_long(pthread_mutex_t *lock) {
    return take(lock, 600);
}

// Two callers take turns at one mutex, from the same depth of the stack.
static void callers(void) {
    pthread_mutex_t *lock = calloc(1, sizeof *lock);
    double brief = 0, longer = 0;
    while (now() < deadline) {
        brief += wait_briefly(lock);
        longer += wait_long(lock);
    }
    printf("wait_briefly %f\nwait_long %f\n", brief, longer);
}

static pthread_mutex_t cold_locks[400], hot_lock;

// Hundreds of cold locks come first, and go on being used beside the hot one.
static void locks(void) {
    const int cold = sizeof cold_locks / sizeof *cold_locks;
    double hot = 0;
    for (int turn = 0; turn < cold || now() < deadline; turn++) {
        bool is_hot = turn >= cold && turn % 2;
        double waited = take(is_hot ? &hot_lock : &cold_locks[turn % cold], is_hot ? 3000 : 100);
        hot += is_hot ? waited : 0;
    }
    printf("hot_lock %f\n", hot);
}

static long sleeps(void) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

// Says whether the sync slept, which on a busy host it need not.
FRAME bool sync_file(const char *name) {
    int file = open(name, O_CREAT | O_WRONLY, 0600);
    assert(write(file, name, 4) == 4);
    long before = sleeps();
    assert(!fsync(file));
    bool slept = sleeps() > before;
    close(file);
    return slept;
}

// The same for files that are each synced once and deleted.
static void files(void) {
    int hot = 0;
    for (int turn = 0; turn < 600 || now() < deadline; turn++) {
        char name[32];
        sprintf(name, "%06d.sst", turn);
        bool is_hot = turn >= 200 && turn % 2;
        hot += sync_file(is_hot ? "hot.wal" : name) && is_hot;
        unlink(name);
    }
    printf("hot.wal %d\n", hot);
}

static atomic_llong running_us, queued_us;

static void *spin(void *unused) {
    while (now() < deadline) {
    }
    running_us += (long long)(time_running() * 1e6);
    queued_us += (long long)(time_queued() * 1e6);
    return 0;
}

static void busy(int threads) {
    while (threads--)
        start(spin, 0);
    stop_after(0);
    printf("running %f\nqueued %f\n", running_us / 1e6, queued_us / 1e6);
}

// Two libraries take turns at one address.
static void libraries(double cpu_seconds) {
    const char *names[] = {"in_brief", "in_long"};
    double seconds[2] = {0};
    void *addresses[2] = {0};
    for (int turn = 0; turn || time_running() < cpu_seconds; turn ^= 1) {
        void *library = dlopen(turn ? "./long.so" : "./brief.so", RTLD_NOW);
        void (*work)(double) = addresses[turn] = dlsym(library, names[turn]);
        double before = time_running();
        work(turn ? 0.6 : 0.2);
        seconds[turn] += time_running() - before;
        dlclose(library);
    }
    assert(addresses[0] == addresses[1]);
    printf("%s %f\n%s %f\n", names[0], seconds[0], names[1], seconds[1]);
}

static void *orphan(void *unused) {
    locks();
    exit(0);
}

int main(int count, char **arguments) {
    const char *kind = arguments[1];
    deadline = now() + atof(arguments[2]);
    pthread_t thread;
    sem_init(&asked, 0, 0);
    sem_init(&held, 0, 0);
    pthread_create(&thread, 0, hold_when_asked, 0);
    if (!strcmp(kind, "callers"))
        callers();
    if (!strcmp(kind, "locks"))
        locks();
    if (!strcmp(kind, "files"))
        files();
    if (!strcmp(kind, "busy"))
        busy(atoi(arguments[3]));
    if (!strcmp(kind, "libraries"))
        libraries(atof(arguments[2]));
    if (!strcmp(kind, "main-exits") && !pthread_create(&thread, 0, orphan, 0))
        pthread_exit(0);
}
