// SPDX-License-Identifier: MIT OR Apache-2.0 OR GPL-2.0-only
// Copies statements out of a server's memory: with samples on a CPU, with waits sampled by their
// length, and for a short run in each second to show what comes before a COMMIT.
#pragma once
#include "blame.h"
#include "peers.h"
#include "samples.h"

// What `wait` in a thread's session state says of its current sleep.
enum { NOT_KEPT, KEPT, BEGAN_EARLIER };
// A session is followed for CREDIT switches in some seconds, and is heard from once in the others. One
// that switches less than half as often is quiet, and is usually followed all the time.
enum { CREDIT = 128, SECOND_NS = 1000000000, UNKNOWN_SERVER_NS = 50000000 };
// A wait whose transaction is known says more than another, so it is sampled this much more often.
enum { FOLLOWED_BOOST = 8 };

MAP(statement_control, BPF_MAP_TYPE_ARRAY, u32, struct StatementControl, 1, BPF_F_MMAPABLE);
// By thread number. The agent looks here for waits that are long and not yet over.
MAP(open_waits, BPF_MAP_TYPE_ARRAY, u32, struct OpenWait, OPEN_WAITS, BPF_F_MMAPABLE);
// One for the tracepoints and one for the timer, both with interrupts off, and one for the iterators.
enum { IN_TRACEPOINT, IN_TIMER, IN_ITERATOR };
MAP(statement_scratches, BPF_MAP_TYPE_PERCPU_ARRAY, u32, struct StatementSample, 3, 0);

static __always_inline struct Server *server_of(struct SessionState *session) {
    struct StatementControl *settings = element(&statement_control, 0);
    u64 index = session->server - 1;
    OPAQUE(index);
    return settings && index < SERVERS ? &settings->servers[index] : 0;
}

// Finds the current thread's server anew, and decides for how long the thread is followed.
__noinline int begin_second(struct SessionState *session, u64 now) {
    struct StatementControl *settings = element(&statement_control, 0);
    struct task_struct *task = bpf_get_current_task_btf();
    if (!session || !settings)
        return 0;
    u64 program = program_of(task), number = 0;
#pragma unroll
    for (int index = 0; index < SERVERS; index++)
        number |= (index + 1) & mask_if_less(settings->servers[index].program ^ program, 1);
    session->server = task->mm ? number : 0;
    struct Server *server = server_of(session);
    // A global variable speaks of the main thread alone.
    if (server && !server->text.is_thread_local && task->pid != task->tgid)
        session->server = 0;
    session->is_quiet = session->switches < CREDIT / 2 || now > session->next_second + SECOND_NS;
    u32 share = session->is_quiet ? settings->follow_shares[1] : settings->follow_shares[0];
    session->credit = bpf_get_prandom_u32() % WHOLE_SHARE < share ? CREDIT : 1;
    session->switches = 0;
    session->next_second = now + (number ? SECOND_NS : UNKNOWN_SERVER_NS);
    return 0;
}

static __always_inline bool has_statements(struct SessionState *session, u64 now) {
    if (UNLIKELY(now >= session->next_second))
        begin_second(session, now);
    return session->server;
}

// Sets `address` to 0 if a pointer on the way is null.
__noinline int follow_path(const struct Path *path, u64 *address) {
    struct task_struct *task = bpf_get_current_task_btf();
    if (!path || !address)
        return 0;
    u64 pointer = path->is_thread_local ? THREAD_POINTER(task) : task->mm->start_code;
    *address = 0;
#pragma unroll
    for (u32 step = 0; step < PATH_STEPS; step++) {
        if (step >= path->steps || !pointer)
            break;
        if (step + 1 == path->steps)
            *address = pointer + path->offsets[step];
        else
            bpf_probe_read_user(&pointer, sizeof pointer, (void *)pointer + path->offsets[step]);
    }
    return 0;
}

static __always_inline u64 end_of(const struct Path *path) {
    u64 address = 0;
    if (path->steps)
        follow_path(path, &address);
    return address;
}

static __always_inline u32 word_at(const struct Path *path, u32 otherwise) {
    u64 address = end_of(path);
    u32 word;
    return address && !bpf_probe_read_user(&word, sizeof word, (void *)address) ? word : otherwise;
}

static __always_inline u64 user_word(u64 address) {
    u64 word = 0;
    bpf_probe_read_user(&word, sizeof word, (void *)address);
    return word;
}

// MariaDB puts a statement at the start of a block of memory, but a session's first one behind what
// the login left there. Old bytes lie there too, so that place counts only if it alone has been written.
__noinline int offset_in_block(struct SessionState *session, u64 start) {
    enum { HEADER_BYTES = 24, MOST_LOGIN_BYTES = 4096 };
    struct {
        u64 left, size, first_word;
    } block = {};
    if (!session || bpf_probe_read_user(&block, sizeof block, (void *)start - 16))
        return 0;
    u64 offset = session->login_bytes, in_use = block.size - block.left - HEADER_BYTES;
    bool is_behind_login = offset && !in_use && block.first_word == session->login_words[0] &&
                           user_word(start + offset) != session->login_words[1];
    session->login_bytes = in_use < MOST_LOGIN_BYTES ? in_use : 0;
    if (session->login_bytes) {
        session->login_words[0] = block.first_word;
        session->login_words[1] = user_word(start + in_use);
    }
    return is_behind_login ? offset : 0;
}

// Copies the current thread's statement, and notes which socket its session has.
__noinline int copy_statement(struct SessionState *session, struct StatementSample *sample, u32 seen) {
    struct Server *server = session ? server_of(session) : 0;
    if (!session || !sample || !server)
        return 0;
    sample->head.length = 0;
    sample->head.server = session->server - 1;
    u64 text_pointer = end_of(&server->text);
    if (text_pointer != session->text_pointer || seen != SEEN_WAITING || session->credit)
        session->descriptor = text_pointer ? word_at(&server->socket, -1) : -1;
    session->text_pointer = text_pointer;

    struct {
        u64 start, length;
    } text = {0, TEXT_BYTES};
    if (text_pointer)
        bpf_probe_read_user(&text, server->has_length ? 16 : 8, (void *)text_pointer);
    if (seen == SEEN_FINISHED && !text.start) {
        text.start = end_of(&server->last_text);
        if (text.start && !server->last_length.steps)
            text.start += offset_in_block(session, text.start);
        text.length = word_at(&server->last_length, server->last_length.steps ? 0 : TEXT_BYTES);
    }
    // Half of one statement before half of another could turn a string inside out. A thread that
    // sleeps of its own accord is not in the middle of writing one.
    if (!text.start || (seen <= SEEN_RUNNING && word_at(&server->change_count, 0) % 2))
        return 0;
    u64 room = (u32)text.length + 1ULL;
    OPAQUE(room);
    if (room > TEXT_BYTES)
        room = TEXT_BYTES;
    s64 copied = bpf_probe_read_user_str(sample->text, room, (void *)text.start);
    sample->head.length = copied > 0 ? copied - 1 : 0;
    return 0;
}

// The other half of the ring is kept for the first stacks of sites.
__noinline int send_statement(struct StatementSample *sample) {
    if (!sample)
        return 0;
    u64 bytes = sample->head.length;
    OPAQUE(bytes);
    if (bytes > TEXT_BYTES)
        return 0;
    sample->head.tag = EVENT_STATEMENT;
    if (bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) > RING_BYTES / 2 ||
        bpf_ringbuf_output(&events, sample, sizeof sample->head + bytes, BPF_RB_NO_WAKEUP))
        COUNT_LOSS(lost_samples);
    return 0;
}

static __always_inline bool stays_quiet(struct SessionState *session) {
    return session->is_quiet && session->switches < CREDIT / 2;
}

static __always_inline void describe_session(struct StatementHead *head, struct task_struct *task,
                                             struct SessionState *session) {
    u64 socket = session->peer.socket;
    if (session->text_pointer)
        describe_peer((u64)open_file(task, session->descriptor), &session->peer);
    else
        session->peer.socket = 0;
    // A client may take long from its start to its first statement. Short of a flood, each is followed.
    struct StatementControl *settings = element(&statement_control, 0);
    if (settings && session->peer.socket && session->peer.socket != socket && stays_quiet(session) &&
        settings->follow_shares[1] >= WHOLE_SHARE / 8) {
        session->credit = CREDIT;
        ring_alarm(ALARM_NEWCOMER);
    }
    head->peer = session->peer;
    head->thread = task->pid;
    head->requests = session->requests;
    head->is_followed = session->was_followed;
    head->is_quiet = stays_quiet(session);
    struct Control *tracing = element(&control, 0);
    head->tid = tracing && head->is_quiet ? tid_at_level(task, tracing->pid_level) : 0;
}

// Sends what the current thread is running, or has just run.
__noinline int report_statement(struct SessionState *session, u32 scratch, u32 seen, u64 now,
                                bool needs_client) {
    struct StatementSample *sample = element(&statement_scratches, scratch);
    if (!session || !sample)
        return 0;
    copy_statement(session, sample, seen);
    describe_session(&sample->head, bpf_get_current_task_btf(), session);
    sample->head.seen = seen;
    sample->head.at = now;
    return needs_client && !session->peer.socket ? 0 : send_statement(sample);
}

static __always_inline void report_if_followed(struct SessionState *session, u32 seen, u64 now) {
    bool is_followed = session->credit;
    if (UNLIKELY(is_followed)) {
        session->credit--;
        report_statement(session, IN_TRACEPOINT, seen, now, true);
        // It may be about to take on a session.
        if (!session->credit && !session->peer.socket && stays_quiet(session))
            session->credit = 1;
    }
    session->was_followed = is_followed;
}

// If another sleeper has the place, this wait goes unsampled, whatever its length turns out to be.
__noinline int keep_statement(struct SessionState *session, u32 slot, u64 now) {
    u32 thread = bpf_get_current_task_btf()->pid;
    struct OpenWait *wait = element(&open_waits, thread % OPEN_WAITS);
    struct Site *site = element(&sites, slot);
    if (!session || !wait || !site || !claim(&wait->claims))
        return 0;
    copy_statement(session, &wait->sample, SEEN_WAITING);
    struct StatementHead *head = &wait->sample.head;
    head->thread = thread;
    head->slot = slot;
    head->identity = site->identity;
    head->peer.socket = session->text_pointer ? session->peer.socket : 0;
    IN_ORDER();
    wait->since = now;
    session->wait = KEPT;
    return 0;
}

// As the current thread leaves its CPU. `site` is null if it was preempted.
static __always_inline void leave_statement(struct SessionState *session, u32 slot, struct Site *site,
                                            u64 now) {
    if (!has_statements(session, now))
        return;
    bool is_idle = site && site->is_idle;
    session->switches += session->switches < CREDIT;
    session->requests += is_idle;
    session->idle_sleeps += is_idle;
    session->sleeps += site != 0;
    report_if_followed(session, is_idle ? SEEN_FINISHED : SEEN_RUNNING, now);
    if (site && !is_idle)
        keep_statement(session, slot, now);
}

// A statement that never leaves its CPU may still be seen as its reply wakes a client on this host.
static __always_inline void note_reply(struct SessionState *session) {
    struct Server *server = session->credit && session->was_followed ? server_of(session) : 0;
    if (server && server->last_text.steps && may_copy_in_wake())
        report_if_followed(session, SEEN_RUNNING, bpf_ktime_get_ns());
}

// `current` is the thread that runs, if it is the target's. It may have ended the wait, or be a bystander.
static __always_inline void end_statement_wait(struct task_struct *task, struct Thread *sleeper,
                                               struct Thread *current, u64 now) {
    struct SessionState *session = &sleeper->session, *waker = current ? &current->session : 0;
    u64 began = sleeper->since - sleeper->earlier;
    struct Control *tracing = element(&control, 0);
    struct StatementControl *settings = element(&statement_control, 0);
    struct OpenWait *wait = element(&open_waits, (u32)task->pid % OPEN_WAITS);
    if (!settings || !wait || !tracing)
        return;
    bool is_kept = session->wait == KEPT,
         is_followed = session->was_followed || (waker && waker->was_followed);
    u64 waited = now - began, period = settings->wait_period_ns / (is_followed ? FOLLOWED_BOOST : 1);
    if (is_kept)
        wait->since = 0;
    // The low digits of the clock are as good as a random number, and cost no helper call.
    if (!is_kept || (mix(now, began) >> 32) * period >> 32 < waited) {
        bool has_waker = current && sleeper->kind >= KIND_FUTEX && sleeper->kind <= KIND_POLL &&
                         is_waking(registers_of(bpf_get_current_task_btf(), current), sleeper) &&
                         may_copy_in_wake() && has_statements(waker, now);
        if (has_waker) {
            waker->was_followed &= current->sleeps == bpf_get_current_task_btf()->nvcsw;
            report_statement(waker, IN_TRACEPOINT, SEEN_RUNNING, now, false);
        }
        struct StatementSample *sample =
            is_kept ? &wait->sample : element(&statement_scratches, IN_TRACEPOINT);
        if (sample) {
            describe_session(&sample->head, task, session);
            sample->head.length *= is_kept;
            sample->head.seen = SEEN_WAITING;
            sample->head.at = began;
            sample->head.waited = waited;
            sample->head.scale = tracing->scale;
            sample->head.weight = is_kept ? later_of(waited, period) : 0;
            sample->head.waker_socket = has_waker ? waker->peer.socket : 0;
            send_statement(sample);
        }
    }
    if (is_kept)
        release(&wait->claims);
    session->wait = NOT_KEPT;
}

// For a wait whose end was not seen.
__noinline int drop_statement_wait(struct SessionState *session, u32 thread, u64 began, u64 known_length) {
    struct OpenWait *wait = element(&open_waits, thread % OPEN_WAITS);
    if (!session || !wait)
        return 0;
    struct StatementHead *head = bpf_ringbuf_reserve(&events, sizeof *head, 0);
    if (head) {
        __builtin_memset(head, 0, sizeof *head);
        head->tag = EVENT_STATEMENT;
        head->seen = SEEN_WAITING;
        head->thread = thread;
        head->at = began;
        head->waited = known_length;
        bpf_ringbuf_submit(head, BPF_RB_NO_WAKEUP);
    }
    if (session->wait == KEPT) {
        wait->since = 0;
        release(&wait->claims);
    }
    session->wait = NOT_KEPT;
    return 0;
}

// Sleeps that were not seen are taken to have been for the client as often as those that were.
static __always_inline void pass_over_sleeps(struct SessionState *session, u64 missed) {
    enum { REMEMBERED_SLEEPS = 1024 };
    session->requests += missed * (session->idle_sleeps + 1) / (session->sleeps + 1ULL);
    session->switches = MIN(session->switches + missed, CREDIT);
    session->was_followed = false;
    if (session->sleeps > REMEMBERED_SLEEPS) {
        session->sleeps /= 2;
        session->idle_sleeps /= 2;
    }
}

// For an iterator, which cannot read another process's memory.
static __always_inline struct StatementHead *earlier_head(struct task_struct *task, u8 seen) {
    struct StatementSample *sample = element(&statement_scratches, IN_ITERATOR);
    struct Control *settings = element(&control, 0);
    if (!sample || !settings)
        return 0;
    sample->head = (struct StatementHead){.seen = seen, .thread = task->pid};
    sample->head.tid = tid_at_level(task, settings->pid_level);
    sample->head.pid = pid_at_level(task, settings->pid_level);
    return &sample->head;
}

// Asks the agent to read the statement. `runs` is as in `Event`.
static __always_inline void report_sleeper(struct task_struct *task, struct Thread *thread, u32 slot,
                                           struct Site *site, u64 runs) {
    struct StatementControl *settings = element(&statement_control, 0);
    // The period is 0 while statements are off.
    struct StatementHead *head = settings && settings->wait_period_ns ? earlier_head(task, SEEN_ASLEEP) : 0;
    if (!head)
        return;
    head->thread_pointer = THREAD_POINTER(task);
    head->space = address_space(task);
    head->runs = runs;
    head->slot = slot;
    head->identity = site->identity;
    head->at = thread->since - thread->earlier;
    head->peer = thread->session.peer;
    head->tag = EVENT_STATEMENT;
    thread->session.wait = BEGAN_EARLIER;
    thread->session.was_followed = true;
    // The thread may soon wake.
    if (bpf_ringbuf_output(&events, head, sizeof *head, runs ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
        COUNT_LOSS(lost_samples);
}

struct bpf_iter__task_file {
    struct task_struct *task;
    u32 fd;
    struct file *file;
} KERNEL;

// The agent runs this first, and `seed_sockets` once the target's threads are known.
SEC("iter/task_file")
int seed_connectors(struct bpf_iter__task_file *context) {
    struct task_struct *task = context->task;
    struct sock *end = task ? connection_of((void *)address_of(context->file)) : 0;
    if (task && end && !is_unix(end))
        remember_connector(end, task);
    return 0;
}

SEC("iter/task_file")
int seed_sockets(struct bpf_iter__task_file *context) {
    struct task_struct *task = context->task;
    if (!task || !if_target(thread_of(task)))
        return 0;
    struct StatementHead *head = earlier_head(task, SEEN_SOCKET);
    if (!head)
        return 0;
    head->descriptor = context->fd;
    describe_peer(address_of(context->file), &head->peer);
    if (head->peer.socket)
        send_statement((void *)head);
    return 0;
}
