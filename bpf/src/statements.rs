//! The layouts of `statements.h` and `peers.h`, which are part of the scheduler programs.

shared! {
    const TEXT_BYTES: usize = 1024;
    const PATH_STEPS: usize = 5;
    const SERVERS: usize = 8;
    const OPEN_WAITS: usize = 2048;
    /// The share at which every session is followed in every second.
    const WHOLE_SHARE: u32 = 1024;

    /// The thread is on a CPU. A sample of its stack follows.
    const SEEN_ON_CPU: u8 = 0;
    /// It is in the middle of the statement.
    const SEEN_RUNNING: u8 = 1;
    /// It has finished the statement, and goes to sleep until its client sends another.
    const SEEN_FINISHED: u8 = 2;
    /// It has just ended a wait within the statement.
    const SEEN_WAITING: u8 = 3;
    /// It went to sleep while it was not traced. There is no text: the agent reads that.
    const SEEN_ASLEEP: u8 = 4;
    /// Not a thread: a socket that a server had open before tracing began.
    const SEEN_SOCKET: u8 = 5;
    ---
    /// An address: the root plus the first offset, and then the pointer there plus each further one.
    struct Path {
        offsets: [u64; PATH_STEPS],
        /// 0 where the server has no such path.
        steps: u32,
        /// The root is the thread pointer, and otherwise the start of the program's code.
        is_thread_local: u32,
    }

    /// Where one server program keeps its sessions' statements.
    struct Server {
        /// Written last.
        program: u32,
        /// The text's length follows the pointer to it.
        has_length: u32,
        text: Path,
        change_count: Path,
        last_text: Path,
        last_length: Path,
        socket: Path,
    }

    struct StatementControl {
        /// A wait of this length is always sampled, and a shorter one in proportion to its length.
        wait_period_ns: u64,
        /// The parts of `WHOLE_SHARE` of the busy sessions, and of the quiet or new ones, that are
        /// followed in a second.
        follow_shares: [u32; 2],
        servers: [Server; SERVERS],
    }

    /// The other end of a session's socket.
    struct Peer {
        /// The inode of the server's end, which tells sessions apart. 0 if there is no session.
        socket: u64,
        /// The process, if it is on this host.
        pid: u32,
        is_tcp: u32,
        program: [u8; 16],
        /// IPv6, or IPv4 mapped into it.
        address: [u8; 16],
    }

    /// A record in the ring. It ends after `length` bytes of text.
    struct StatementHead {
        tag: u16,
        seen: u8,
        /// Nothing that the thread did since its previous record was passed over.
        is_followed: u8,
        slot: u32,
        identity: u64,
        /// The kernel's own number for the thread.
        thread: u32,
        /// Only for `SEEN_ASLEEP` and `SEEN_SOCKET`, like the next three.
        pid: u32,
        tid: u32,
        descriptor: u32,
        thread_pointer: u64,
        /// When the thread was seen, or when its wait began.
        at: u64,
        waited: u64,
        /// The time that this wait stands for: its own, and that of those that were not sampled.
        /// 0 for one that began before tracing did.
        weight: u64,
        /// The session that ended the wait. Its statement is in the record before this one.
        waker_socket: u64,
        /// How often the thread has waited for its client.
        requests: u32,
        length: u16,
        /// The number of its entry in `servers`.
        server: u8,
        is_quiet: u8,
        /// As in `Control`, when the wait ended.
        scale: u32,
        /// For `SEEN_ASLEEP`, these two are as in `Event`.
        space: u32,
        runs: u64,
        peer: Peer,
    }

    struct StatementSample {
        head: StatementHead,
        text: [u8; TEXT_BYTES],
    }

    /// The statement of a sleeping thread, kept until the length of its wait is known.
    struct OpenWait {
        claims: u64,
        /// When the wait began, or 0 while `sample` is not to be read.
        since: u64,
        sample: StatementSample,
    }

    /// What a thread remembers of the session that it serves.
    struct SessionState {
        next_second: u64,
        requests: u32,
        /// In this second.
        switches: u16,
        /// How many more times it is reported in this second.
        credit: u8,
        /// The number of its entry in `servers` plus one, or 0.
        server: u8,
        wait: u8,
        was_followed: u8,
        is_quiet: u16,
        descriptor: u32,
        /// Its latest traced sleeps, and how many of them were for its client.
        sleeps: u32,
        idle_sleeps: u32,
        /// Where the pointer to the text lay when `descriptor` was read, or 0 with no session.
        text_pointer: u64,
        /// What MariaDB's login takes of the block for statements, and the words at its start and after its end.
        login_bytes: u64,
        login_words: [u64; 2],
        peer: Peer,
    }
}
