// Preloaded into a load generator, it counts the requests that are sent, in a file that the benchmark
// reads. Preloaded into a profiler, it lets the benchmark take a descriptor away from it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

static atomic_ulong uncounted, *requests = &uncounted;
static typeof(send) *real_send;
static typeof(pread64) *real_pread;

static void let_go(int number, siginfo_t *signal, void *context) {
    int nothing = open("/dev/null", O_RDONLY);
    dup2(nothing, signal->si_value.sival_int);
    close(nothing);
}

[[gnu::constructor]] static void start() {
    real_send = dlsym(RTLD_NEXT, "send");
    real_pread = dlsym(RTLD_NEXT, "pread64");
    const char *counter = getenv("REQUEST_COUNTER");
    if (counter)
        requests = mmap(nullptr, sizeof *requests, PROT_WRITE, MAP_SHARED, open(counter, O_RDWR), 0);
    else
        sigaction(SIGRTMAX, &(struct sigaction){.sa_sigaction = let_go, .sa_flags = SA_SIGINFO | SA_RESTART},
                  nullptr);
}

ssize_t send(int socket, const void *bytes, size_t length, int flags) {
    ++*requests;
    return real_send(socket, bytes, length, flags);
}

ssize_t pread64(int file, void *bytes, size_t length, off64_t offset) {
    ++*requests;
    return real_pread(file, bytes, length, offset);
}
