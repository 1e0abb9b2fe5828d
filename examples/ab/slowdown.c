// Preloaded into a server, this takes a known share of each connection's time.
//
// Before a reply is sent, it spins for that share of the time since the reply before. With one
// connection, whose client and server take turns, throughput falls by just that share, however fast the
// host is at the moment.
//
// The share is four digits, in hundredths of a percent, in the file that $SLOWDOWN_FILE names. Change it in
// place, as with `printf 0200 1<>FILE`.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

// After a longer pause the connection was idle.
constexpr double LONGEST_REQUEST_NS = 50e6;

static const volatile char *digits = "0000";
static thread_local double last_reply_ns, owed_ns;

[[gnu::constructor]] static void map_share() {
    const char *path = getenv("SLOWDOWN_FILE");
    int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        abort();
    digits = mmap(nullptr, 4, PROT_READ, MAP_SHARED, file, 0);
    close(file);
}

[[gnu::always_inline]] static inline double now_ns() {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

[[gnu::noinline]] double planted_slowdown(double until_ns) {
    double now;
    while ((now = now_ns()) < until_ns)
        for (volatile int turn = 0; turn < 20; turn++) {
        }
    return now;
}

static void slow_down() {
    double share = 0, now = now_ns(), since_ns = now - last_reply_ns;
    for (int place = 0; place < 4; place++)
        share = 10 * share + (digits[place] - '0') / 1e4;
    // What one spin overshoots, the next ones make up for.
    owed_ns = share > 0 && since_ns < LONGEST_REQUEST_NS ? owed_ns + since_ns * share / (1 - share) : 0;
    last_reply_ns = owed_ns > 0 ? planted_slowdown(now + owed_ns) : now;
    owed_ns -= last_reply_ns - now;
}

// MySQL and PostgreSQL reply with this.
ssize_t send(int socket, const void *bytes, size_t length, int flags) {
    slow_down();
    return sendto(socket, bytes, length, flags, nullptr, 0);
}

#ifdef REDIS
ssize_t write(int file, const void *bytes, size_t length) {
    static typeof(write) *next;
    next = next ?: dlsym(RTLD_NEXT, "write");
    slow_down();
    return next(file, bytes, length);
}
#endif
