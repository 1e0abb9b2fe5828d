// Two threads take turns on each of several locks, and print how long they waited for each.
// Others have nothing to do, and sleep on the same kinds of primitive.
#include "common.h"

struct Plant {
    const char *name;
    int hold_us;
    void (*take[2])(void);
    void (*release)(void);
    _Atomic double released_at;
    double waited;
    int waits;
    atomic_int threads;
};

static pthread_mutex_t short_lock = PTHREAD_MUTEX_INITIALIZER, long_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table_rwlock = PTHREAD_RWLOCK_INITIALIZER;
static sem_t turn_semaphore;
static pthread_mutex_t *heap_locks;

#define LOCK(name, taking, releasing)                                                                        \
    FRAME void take_##name(void) {                                                                           \
        taking;                                                                                              \
    }                                                                                                        \
    FRAME void release_##name(void) {                                                                        \
        releasing;                                                                                           \
    }

LOCK(short, pthread_mutex_lock(&short_lock), pthread_mutex_unlock(&short_lock))
LOCK(long, pthread_mutex_lock(&long_lock), pthread_mutex_unlock(&long_lock))
LOCK(to_read, pthread_rwlock_rdlock(&table_rwlock), pthread_rwlock_unlock(&table_rwlock))
LOCK(to_write, pthread_rwlock_wrlock(&table_rwlock), pthread_rwlock_unlock(&table_rwlock))
LOCK(semaphore, sem_wait(&turn_semaphore), sem_post(&turn_semaphore))
// These two sleep at one address and at one depth of the stack.
LOCK(first_on_heap, pthread_mutex_lock(&heap_locks[0]), pthread_mutex_unlock(&heap_locks[0]))
LOCK(second_on_heap, pthread_mutex_lock(&heap_locks[1]), pthread_mutex_unlock(&heap_locks[1]))

static pthread_mutex_t latch_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t latch_is_free = PTHREAD_COND_INITIALIZER;
static bool latch_is_held;

FRAME void take_latch(void) {
    pthread_mutex_lock(&latch_mutex);
    while (latch_is_held)
        pthread_cond_wait(&latch_is_free, &latch_mutex);
    latch_is_held = true;
    pthread_mutex_unlock(&latch_mutex);
}

FRAME void release_latch(void) {
    pthread_mutex_lock(&latch_mutex);
    latch_is_held = false;
    pthread_mutex_unlock(&latch_mutex);
    pthread_cond_signal(&latch_is_free);
}

static struct Plant plants[] = {
    {"short_lock", 700, {take_short, take_short}, release_short},
    {"long_lock", 400000, {take_long, take_long}, release_long},
    {"table_rwlock", 9000, {take_to_read, take_to_write}, release_to_read},
    {"turn_semaphore", 7000, {take_semaphore, take_semaphore}, release_semaphore},
    {"latch_is_free", 11000, {take_latch, take_latch}, release_latch},
    {"take_first_on_heap", 1500, {take_first_on_heap, take_first_on_heap}, release_first_on_heap},
    {"take_second_on_heap", 50000, {take_second_on_heap, take_second_on_heap}, release_second_on_heap},
};

// A wait is measured up to the release, which leaves out the delay of waking.
FRAME void *take_turns(void *argument) {
    struct Plant *plant = argument;
    void (*take)(void) = plant->take[plant->threads++];
    while (!stopping) {
        double asked_at = now();
        take();
        if (plant->released_at > asked_at) {
            plant->waited += plant->released_at - asked_at;
            plant->waits++;
        }
        usleep(plant->hold_us);
        plant->released_at = now();
        plant->release();
        usleep(plant->hold_us / 4);
    }
    return 0;
}

static pthread_mutex_t queue_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_has_work = PTHREAD_COND_INITIALIZER;
static sem_t jobs;
static atomic_int idlers = 2;

FRAME void *idle_on_condvar(void *unused) {
    pthread_mutex_lock(&queue_mutex);
    while (!stopping)
        pthread_cond_wait(&queue_has_work, &queue_mutex);
    pthread_mutex_unlock(&queue_mutex);
    idlers--;
    return 0;
}

FRAME void *idle_on_semaphore(void *unused) {
    while (!stopping)
        sem_wait(&jobs);
    idlers--;
    return 0;
}

FRAME void *hand_out_work(void *unused) {
    while (idlers) {
        usleep(50000);
        pthread_cond_signal(&queue_has_work);
        sem_post(&jobs);
    }
    return 0;
}

int main(int count, char **arguments) {
    enum { PLANTS = sizeof plants / sizeof *plants };
    heap_locks = calloc(2, sizeof *heap_locks);
    sem_init(&turn_semaphore, 0, 1);
    sem_init(&jobs, 0, 0);
    for (int thread = 0; thread < 2 * PLANTS; thread++)
        start(take_turns, &plants[thread / 2]);
    start(idle_on_condvar, 0);
    start(idle_on_semaphore, 0);
    start(hand_out_work, 0);
    stop_after(atof(arguments[1]));
    for (struct Plant *plant = plants; plant < plants + PLANTS; plant++)
        printf("%s seconds %f\n%s waits %d\n", plant->name, plant->waited, plant->name, plant->waits);
}
