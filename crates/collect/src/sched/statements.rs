//! The statements that the kernel copies out, and the settings by which it does so.

use super::clock::monotonic_ns;
use super::load::Programs;
use super::sites::{SiteId, text};
use super::tracer::{Tracer, lock};
use crate::mapped::{Mapped, field};
use aya::programs::perf_event::{PerfEventLink, PerfEventScope};
use hostprof_bpf::statements::{self as bpf, OpenWait, StatementControl, StatementHead};
use std::collections::VecDeque;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::atomic::{Ordering, fence};
use std::sync::{Arc, Mutex, Weak};

pub use bpf::{Path as StatementPath, SERVERS as MOST_SERVERS, Server as StatementPaths};

/// The rates that the kernel is steered to. They bound both the agent's work and the file's growth.
const WAITS_A_SECOND: f64 = 300.0;
const FOLLOWED_A_SECOND_AND_CPU: f64 = 200.0;
const MOST_BLOCKERS: usize = 16;
const MOST_CPUS: usize = 16;
const WAIT_PERIODS_NS: std::ops::RangeInclusive<f64> = 200e3..=1e9;
const FIRST_WAIT_PERIOD_NS: u64 = 4_000_000;

/// A thread, the statement that it was seen in, and its session.
pub struct StatementSample<'a> {
    pub seen: Seen,
    pub thread: u32,
    /// On the kernel's monotonic clock. For a wait, when it began.
    pub at_ns: u64,
    /// The index that was given to `set_server`.
    pub server: usize,
    /// Empty between statements. It holds literals, so it must never be written anywhere.
    pub text: &'a [u8],
    pub is_cut: bool,
    /// Nothing that the thread did since its previous sample was passed over.
    pub is_followed: bool,
    /// The thread seldom switches, or is new.
    pub is_quiet: bool,
    /// Its number in our pid namespace, if it is quiet.
    pub tid: Option<u32>,
    /// How often the thread has waited for its client.
    pub requests: u32,
    pub peer: Option<Peer>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Seen {
    /// A sample of its stack follows.
    OnCpu,
    Running,
    /// It has finished the statement, and waits for its client.
    Finished,
    Waited(Wait),
    /// It has been asleep for long, and still is.
    Waiting(SiteId),
    /// It went to sleep while it was not traced. There is no text.
    Asleep {
        site: SiteId,
        pid: u32,
        tid: u32,
        address_space: u32,
        thread_pointer: u64,
    },
    /// Not a thread: a connection that was open before tracing began.
    Socket {
        pid: u32,
        descriptor: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wait {
    pub site: SiteId,
    pub length_ns: u64,
    /// The time that it stands for: its own, and that of the waits that were not sampled.
    pub weight_ns: u64,
    /// How many times as much time went untraced as was traced when it ended, plus one.
    pub scale: f64,
    /// The socket of the session that ended it, whose statement was the sample before this one.
    pub waker: Option<u64>,
}

/// The other end of a session's socket.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Peer {
    /// Tells sessions apart.
    pub socket: u64,
    /// The id and the name of the client, if it is on this host.
    pub process: Option<(u32, String)>,
    pub address: Option<IpAddr>,
}

impl<'a> StatementSample<'a> {
    pub(super) fn parse(record: &'a [u8]) -> Self {
        let (head, text) = record.split_at(size_of::<StatementHead>());
        let head: &StatementHead = bytemuck::from_bytes(head);
        let (site, pid) = (site_of(head), head.pid);
        let seen = match head.seen {
            bpf::SEEN_ON_CPU => Seen::OnCpu,
            bpf::SEEN_RUNNING => Seen::Running,
            bpf::SEEN_FINISHED => Seen::Finished,
            bpf::SEEN_WAITING => {
                let waker = (head.waker_socket != 0).then_some(head.waker_socket);
                let scale = (f64::from(head.scale) / 16.0).max(1.0);
                Seen::Waited(Wait { site, length_ns: head.waited, weight_ns: head.weight, scale, waker })
            }
            bpf::SEEN_ASLEEP => Seen::Asleep {
                site,
                pid,
                tid: head.tid,
                address_space: head.space,
                thread_pointer: head.thread_pointer,
            },
            _ => Seen::Socket { pid, descriptor: head.descriptor },
        };
        Self::new(seen, head, text)
    }

    fn new(seen: Seen, head: &StatementHead, bytes: &'a [u8]) -> Self {
        let bpf::Peer { socket, pid, is_tcp, program, address } = head.peer;
        let peer = (socket != 0).then(|| Peer {
            socket,
            process: (program[0] != 0).then(|| (pid, text(&program))),
            address: (is_tcp != 0).then(|| Ipv6Addr::from(address).to_canonical()),
        });
        Self {
            seen,
            thread: head.thread,
            at_ns: head.at,
            server: head.server.into(),
            text: &bytes[..bytes.len().min(head.length.into())],
            is_cut: usize::from(head.length) >= bpf::TEXT_BYTES - 1,
            is_followed: head.is_followed != 0,
            is_quiet: head.is_quiet != 0,
            tid: (head.tid != 0).then_some(head.tid),
            requests: head.requests,
            peer,
        }
    }
}

fn site_of(head: &StatementHead) -> SiteId {
    SiteId { slot: head.slot as usize, identity: head.identity }
}

pub struct StatementProbe {
    control: Mapped<StatementControl>,
    open_waits: Mapped<OpenWait>,
    cpus: usize,
    tracer: Weak<Mutex<Tracer>>,
    /// By thread, latest last.
    blockers: VecDeque<(u32, PerfEventLink)>,
}

impl StatementProbe {
    pub(super) fn new(tracer: &Arc<Mutex<Tracer>>) -> anyhow::Result<Self> {
        let Programs { ebpf: programs, cpus, .. } = &lock(tracer).programs;
        let control = Mapped::new(programs, "statement_control", 1)?;
        control.set(0, field!(StatementControl, wait_period_ns), FIRST_WAIT_PERIOD_NS);
        control.set(0, field!(StatementControl, follow_shares), [bpf::WHOLE_SHARE / 2, bpf::WHOLE_SHARE]);
        let open_waits = Mapped::new(programs, "open_waits", bpf::OPEN_WAITS)?;
        Ok(Self {
            control,
            open_waits,
            cpus: *cpus,
            tracer: Arc::downgrade(tracer),
            blockers: VecDeque::new(),
        })
    }

    /// Has a thread's statements read between slices too, since what has blocked others may do so again.
    pub fn follow_blocker(&mut self, thread: u32, tid: u32) {
        let is_new = self.blockers.iter().all(|(known, _)| *known != thread);
        // It fails if the thread has ended.
        if let Some(tracer) = self.tracer.upgrade().filter(|_| is_new)
            && let Ok(link) =
                lock(&tracer).programs.follow_sessions(PerfEventScope::OneProcess { pid: tid, cpu: None })
        {
            self.blockers.drain(..self.blockers.len().saturating_sub(MOST_BLOCKERS - 1));
            self.blockers.push_back((thread, link));
        }
    }

    /// For a thread that has become busy, which would pay at each switch.
    pub fn stop_following(&mut self, thread: u32) {
        self.blockers.retain(|(known, _)| *known != thread);
    }

    pub fn now_ns() -> u64 {
        monotonic_ns()
    }

    /// Makes the kernel read the statements of the program that `paths` names.
    pub fn set_server(&self, index: usize, paths: StatementPaths) {
        let server = || field!(StatementControl, servers).at(index);
        self.control.set(0, server(), StatementPaths { program: 0, ..paths });
        fence(Ordering::Release);
        self.control.set(0, server(), paths);
    }

    /// The waits that began before a time and have not ended. The kernel is sure to report their ends.
    pub fn long_waits(&self, began_before_ns: u64, mut receive: impl FnMut(StatementSample)) {
        let period_ns = self.control.get(0, field!(StatementControl, wait_period_ns));
        let began_before_ns = began_before_ns.min(monotonic_ns().saturating_sub(period_ns));
        for index in 0..bpf::OPEN_WAITS {
            let since = || self.open_waits.get(index, field!(OpenWait, since));
            let at = since();
            if at == 0 || at > began_before_ns {
                continue;
            }
            fence(Ordering::Acquire);
            let sample = self.open_waits.get(index, field!(OpenWait, sample));
            fence(Ordering::Acquire);
            // Otherwise the copy may be part of one statement and part of the next.
            if since() == at {
                let head = StatementHead { at, ..sample.head };
                receive(StatementSample::new(Seen::Waiting(site_of(&head)), &head, &sample.text));
            }
        }
    }

    /// Sets the rates of sampling from those of late: of waits, and of following busy and quiet sessions.
    pub fn steer(&self, waits_a_second: f64, followed_a_second: [f64; 2]) {
        // Halfway there each time, since the counts are noisy and some samples come at any rate.
        let step = |ratio: f64| ratio.sqrt().clamp(0.5, 4.0);
        let period = || field!(StatementControl, wait_period_ns);
        let period_ns = self.control.get(0, period()) as f64 * step(waits_a_second / WAITS_A_SECOND);
        self.control.set(
            0,
            period(),
            period_ns.clamp(*WAIT_PERIODS_NS.start(), *WAIT_PERIODS_NS.end()) as u64,
        );

        let allowed = FOLLOWED_A_SECOND_AND_CPU * self.cpus.min(MOST_CPUS) as f64;
        for (index, rate) in followed_a_second.into_iter().enumerate() {
            let share = || field!(StatementControl, follow_shares).at(index);
            let next_share = f64::from(self.control.get(0, share())) / step(rate / allowed);
            self.control.set(0, share(), (next_share.round() as u32).clamp(4, bpf::WHOLE_SHARE));
        }
    }
}
