// Targets whose waits and memory are known. Each prints "ready" once it is set up, and what it
// measured of itself as a line of JSON.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))
#define CHECK(call) ((call) < 0 ? (perror(#call), exit(1)) : (void)0)
enum { PAGE = 4096, HUGE_PAGE = 2 << 20, COLLAPSED = 8 * HUGE_PAGE };

static double clock_s(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

// This thread's time that was neither on a CPU nor waiting for one.
static double asleep_s(void) {
    double running, queued;
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    CHECK(fscanf(file, "%lf %lf", &running, &queued));
    fclose(file);
    return clock_s(CLOCK_MONOTONIC) - clock_s(CLOCK_THREAD_CPUTIME_ID) - queued / 1e9;
}

static void say_ready(void) {
    puts("ready");
    fflush(stdout);
}

// Until the standard input has a line or ends.
static void await_input(void) {
    CHECK(read(0, (char[1]){0}, 1));
}

pthread_mutex_t planted_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t lock_is_held;
static int sockets[2];

static void *hold_up(void *unused) {
    pthread_mutex_lock(&planted_lock);
    pthread_barrier_wait(&lock_is_held);
    usleep(900000);
    pthread_mutex_unlock(&planted_lock);
    usleep(700000);
    static char sink[1 << 20];
    while (recv(sockets[1], sink, sizeof sink, MSG_DONTWAIT) > 0)
        ;
    return unused;
}

FRAME void wait_for_lock(void) {
    pthread_mutex_lock(&planted_lock);
    pthread_mutex_unlock(&planted_lock);
}

FRAME void send_to_full_buffer(void) {
    static char data[PAGE];
    while (send(sockets[0], data, sizeof data, MSG_DONTWAIT) > 0)
        ;
    CHECK(send(sockets[0], data, sizeof data, 0));
}

static int file;
static _Alignas(PAGE) char block[PAGE];

FRAME void sync_file(void) {
    for (int count = 0; count < 20; count++) {
        CHECK(pwrite(file, block, PAGE, 0));
        CHECK(fdatasync(file));
    }
}

FRAME void read_file(void) {
    CHECK(fcntl(file, F_SETFL, O_DIRECT));
    for (int count = 0; count < 30; count++)
        CHECK(pread(file, block, PAGE, 0));
}

FRAME void spin(void) {
    for (double end = clock_s(CLOCK_THREAD_CPUTIME_ID) + 0.6; clock_s(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int step = 0; step < 100000; step++)
            ;
}

static void time_asleep(const char *class, void (*work)(void)) {
    double start = asleep_s();
    work();
    printf("\"%s\": %f, ", class, asleep_s() - start);
}

// waits FILE
static void waits(char **words) {
    CHECK(file = open(words[0], O_RDWR | O_CREAT, 0600));
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
    say_ready();
    await_input();
    double cpu = clock_s(CLOCK_PROCESS_CPUTIME_ID);
    pthread_barrier_init(&lock_is_held, NULL, 2);
    pthread_create(&(pthread_t){0}, NULL, hold_up, NULL);
    pthread_barrier_wait(&lock_is_held);
    printf("{");
    time_asleep("lock", wait_for_lock);
    time_asleep("network", send_to_full_buffer);
    time_asleep("fsync", sync_file);
    time_asleep("disk", read_file);
    spin();
    printf("\"cpu\": %f}\n", clock_s(CLOCK_PROCESS_CPUTIME_ID) - cpu);
    fflush(stdout);
    await_input();
}

FRAME void touch(volatile char *memory, size_t bytes) {
    for (size_t offset = 0; offset < bytes; offset += PAGE)
        memory[offset] = 1;
}

// `kind` is any of "shared" and "hugetlb". The first `huge` bytes ask for transparent huge pages.
static char *map(const char *kind, size_t bytes, size_t huge) {
    int flags = MAP_ANONYMOUS | (strstr(kind, "shared") ? MAP_SHARED : MAP_PRIVATE);
    if (strstr(kind, "hugetlb"))
        flags |= MAP_HUGETLB;
    char *room = mmap(NULL, bytes + HUGE_PAGE, PROT_NONE, MAP_ANONYMOUS | MAP_PRIVATE, -1, 0);
    char *memory = room + -(size_t)room % HUGE_PAGE;
    CHECK((long)mmap(memory, bytes, PROT_READ | PROT_WRITE, flags | MAP_FIXED, -1, 0));
    madvise(memory, huge, MADV_HUGEPAGE);
    madvise(memory + huge, bytes - huge, MADV_NOHUGEPAGE);
    touch(memory, bytes);
    return memory;
}

static size_t megabytes(const char *word) {
    return (size_t)atol(word) << 20;
}

// memory KIND MB HUGE_MB CHILDREN: reads at random. Each child touches all of the memory too.
static void memory(char **words) {
    size_t bytes = megabytes(words[1]);
    volatile char *memory = map(words[0], bytes, megabytes(words[2]));
    int touched[2];
    CHECK(pipe(touched));
    for (int child = 0; child < atoi(words[3]); child++) {
        if (fork() == 0) {
            touch(memory, bytes);
            CHECK(write(touched[1], "", 1));
            return await_input();
        }
        CHECK(read(touched[0], (char[1]){0}, 1));
    }
    for (int count = 0; count < 100000; count++)
        memory[random() % bytes];
    say_ready();
    await_input();
    while (wait(NULL) > 0)
        ;
}

static long sleeps(void) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

// remap MB: changes its large mapping a thousand times a second, which waits for any reader of
// its page tables. For each line of input, prints the longest that a change slept since the last.
static void remap(char **words) {
    char *memory = map("private", megabytes(words[0]), 0), line;
    CHECK(fcntl(0, F_SETFL, O_NONBLOCK));
    say_ready();
    double longest = 0;
    for (int step = 0, got; (got = read(0, &line, 1)) != 0; step++) {
        if (got > 0) {
            printf("%f\n", longest);
            fflush(stdout);
            longest = 0;
        }
        double start = asleep_s();
        long slept = sleeps();
        CHECK(mprotect(memory, PAGE, step % 2 ? PROT_READ : PROT_READ | PROT_WRITE));
        double took = sleeps() > slept ? asleep_s() - start : 0;
        longest = took > longest ? took : longest;
        usleep(1000);
    }
}

// fragment MB HUGE_MB: leaves half of MB free, in small holes, and then asks for huge pages, first
// by faults and then from khugepaged.
static void fragment(char **words) {
    size_t bytes = megabytes(words[0]), huge = megabytes(words[1]);
    char *small = map("private", COLLAPSED, 0), *holes = map("private", bytes, 0);
    for (size_t offset = 0; offset < bytes; offset += 16 * PAGE)
        madvise(holes + offset, 8 * PAGE, MADV_DONTNEED);
    say_ready();
    await_input();
    munmap(map("private", huge, huge), huge);
    madvise(small, COLLAPSED, MADV_HUGEPAGE);
    say_ready();
    await_input();
}

// connect COUNT: connects to itself without accepting, through a listen queue with room for two.
static void overflow(char **words) {
    // On an ephemeral port, one of the connections could be from that port to itself.
    struct sockaddr_in address = {AF_INET, htons(3306), {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (void *)&address, sizeof address));
    CHECK(listen(listener, 1));
    say_ready();
    await_input();
    for (int count = 0; count < atoi(words[0]); count++)
        connect(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), (void *)&address, sizeof address);
    say_ready();
    await_input();
}

static void *doze(void *unused) {
    pause();
    return unused;
}

// hold THREADS FILE...: sleeps with that many more threads, and the files open.
static void hold(char **words) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    for (int count = 0; count < atoi(words[0]); count++)
        CHECK(-pthread_create(&(pthread_t){0}, &small, doze, NULL));
    while (*++words && **words != '-')
        CHECK(open(*words, O_RDWR | O_CREAT, 0600));
    say_ready();
    await_input();
}

int main(int argc, char **argv) {
    const struct {
        const char *name;
        void (*run)(char **);
    } modes[] = {{"waits", waits},       {"memory", memory},    {"remap", remap},
                 {"fragment", fragment}, {"connect", overflow}, {"hold", hold}};
    for (size_t mode = 0; argc > 2 && mode < sizeof modes / sizeof *modes; mode++)
        if (!strcmp(argv[1], modes[mode].name))
            return modes[mode].run(argv + 2), 0;
    return 2;
}
