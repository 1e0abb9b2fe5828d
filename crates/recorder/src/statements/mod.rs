//! Statements for the recording. Their text is turned into a shape as it arrives, and then dropped.

mod history;
mod rows;
mod servers;
mod sessions;
mod shapes;
mod sleepers;

pub use sleepers::Sleepers;

use crate::processes::lineage;
use foldhash::HashMap;
use history::Shape;
use hostprof_collect::sched::{Peer, Scheduler, Seen, SiteId, Stack, StatementProbe, StatementSample, Wait};
use hostprof_recording::{Collector, Entry, Notice, Statement, StatementTick, Status};
use hostprof_statements::Dialect;
use hostprof_symbols::{SessionLayout, Unrecognised};
use rows::{Activity, Numbers, Pending, TickWriter};
use servers::Servers;
use sessions::Sessions;
use shapes::ShapeCache;
use sleepers::Sleeper;
use std::sync::Arc;

pub const COLLECTOR: &str = "statements";
const NO_SERVER: &str = "the target is no MariaDB, MySQL, PostgreSQL, Redis or Valkey server";
const TOO_MANY_SHAPES: &str =
    "The target runs so many different statements that the rare ones are counted together.";

/// A wait that has lasted this long counts in each tick that it spans, and not only in its last.
const LONG_WAIT_NS: u64 = 50_000_000;
/// A quiet session that blocks another for this long is followed from then on.
const LEAST_BLOCKING_NS: u64 = 10_000_000;
/// The kernel reports each session that does anything at least once a second.
const HEARD_WITHIN_NS: u64 = 2_000_000_000;
const STEER_EVERY_NS: u64 = 900_000_000;

pub struct Statements {
    probe: StatementProbe,
    /// The processes of the command after `--`.
    commands: Vec<u32>,
    servers: Servers,
    sessions: Sessions,
    shapes: ShapeCache,
    /// By thread: the statement of a sample on a CPU whose stack is yet to come.
    on_cpu: HashMap<u32, Activity>,
    /// By thread.
    long_waits: HashMap<u32, LongWait>,
    /// By process and descriptor: those that slept before tracing began, until their socket comes.
    sleepers: HashMap<(u32, u32), Sleeper>,
    pending: Pending,
    numbers: Numbers,
    /// Samples since the time at the end: of waits, and of following busy and quiet sessions.
    rates: (u64, [u64; 2], u64),
    state: Option<Collector>,
    has_told_of_shapes: bool,
    is_starting: bool,
}

struct LongWait {
    site: SiteId,
    activity: Activity,
    shape: Option<Arc<Shape>>,
    began_ns: u64,
    counted_until_ns: u64,
    /// It began while nothing was traced, so the kernel has no copy of it.
    is_earlier: bool,
}

pub fn turned_off() -> Collector {
    Collector::with_reason(COLLECTOR, Status::Disabled, "statements were turned off with --no-statements")
}

impl Statements {
    pub fn new(probe: StatementProbe, commands: Vec<u32>) -> Self {
        Self {
            probe,
            commands,
            servers: Servers::default(),
            sessions: Sessions::default(),
            shapes: ShapeCache::default(),
            on_cpu: HashMap::default(),
            long_waits: HashMap::default(),
            sleepers: HashMap::default(),
            pending: Pending::default(),
            numbers: Numbers::default(),
            rates: (0, [0; 2], StatementProbe::now_ns()),
            state: Some(Collector::with_reason(COLLECTOR, Status::Disabled, NO_SERVER)),
            has_told_of_shapes: false,
            is_starting: true,
        }
    }

    /// The collector's state, if it has changed since the last call.
    pub fn take_state(&mut self) -> Option<Collector> {
        self.state.take()
    }

    pub fn knows(&self, program: u32) -> bool {
        self.servers.knows(program)
    }

    /// `sample` is any from the server.
    pub fn add_server(&mut self, sample: &Stack, layout: Result<SessionLayout, Unrecognised>) {
        match layout {
            Ok(layout) => {
                self.servers.add(sample, &layout, &self.probe);
                self.state = Some(Collector::active(COLLECTOR));
            }
            Err(why) if self.servers.is_empty() => {
                self.state = Some(Collector::with_reason(COLLECTOR, Status::Unavailable, why.to_string()));
            }
            Err(_) => {}
        }
    }

    pub fn add_sleeper(&mut self, sleeper: Sleeper) {
        // At the start, the kernel goes on to say who is at the other end of each socket.
        match sleeper.socket.filter(|_| self.is_starting) {
            Some(socket) => drop(self.sleepers.insert(socket, sleeper)),
            None => self.begin_earlier_wait(sleeper, None),
        }
    }

    fn begin_earlier_wait(&mut self, sleeper: Sleeper, peer: Option<&Peer>) {
        let Sleeper { thread, at_ns, dialect, shape, site, .. } = sleeper;
        let (shape, peer) = (shape.map(Shape::new), peer.or(sleeper.peer.as_ref()));
        if let Some(peer) = peer {
            let history = &mut self.session(peer, dialect).history;
            history.skip_to(at_ns, false);
            history.add(shape.clone(), site.is_none(), at_ns);
        }
        if let (Some(site), Some(running)) = (site, &shape) {
            let statement = Statement::Shape(running.text.clone());
            let activity = (statement, peer.map(|peer| peer.socket));
            let wait = LongWait {
                site,
                activity,
                shape,
                began_ns: at_ns,
                counted_until_ns: at_ns,
                is_earlier: true,
            };
            self.long_waits.insert(thread, wait);
        }
    }

    fn session(&mut self, peer: &Peer, dialect: Dialect) -> &mut sessions::Session {
        let is_command =
            |pid| !self.commands.is_empty() && lineage(pid).any(|pid| self.commands.contains(&pid));
        self.sessions.of(peer, dialect == Dialect::Redis, is_command)
    }

    pub fn receive(&mut self, sample: &StatementSample) {
        match sample.seen {
            Seen::Asleep { .. } => {}
            Seen::Socket { pid, descriptor } => {
                if let Some(sleeper) = self.sleepers.remove(&(pid, descriptor)) {
                    self.begin_earlier_wait(sleeper, sample.peer.as_ref());
                }
            }
            _ => self.receive_from_thread(sample),
        }
    }

    fn receive_from_thread(&mut self, sample: &StatementSample) {
        match (sample.seen, self.long_waits.remove(&sample.thread)) {
            (Seen::Waited(wait), Some(long)) if long.is_earlier || long.began_ns == sample.at_ns => {
                let ended_ns = sample.at_ns + wait.length_ns;
                // A long wait is found wherever it falls, and a short one only if a slice is there.
                let scale = if wait.length_ns < LONG_WAIT_NS { wait.scale } else { 1.0 };
                let weight_ns = (wait.length_ns as f64 * scale) as u64;
                let rest_ns = ended_ns.saturating_sub(long.counted_until_ns) + (weight_ns - wait.length_ns);
                self.count_wait(long.site, &long.activity, rest_ns);
                self.sessions.extend_to(long.activity.1, ended_ns);
                let wait = Wait { site: long.site, weight_ns, ..wait };
                self.blame(wait, long.activity, long.shape.as_deref(), sample.at_ns);
            }
            // Its start or its end was not traced, and it is not one that is being counted.
            (Seen::Waited(wait), later) if wait.weight_ns == 0 => {
                self.long_waits.extend(later.map(|wait| (sample.thread, wait)));
            }
            (seen, long_wait) => {
                // The ring is read after the fact, so the thread may be in a later wait already.
                let later = long_wait.filter(|wait| wait.began_ns >= sample.at_ns && !wait.is_earlier);
                self.long_waits.extend(later.map(|wait| (sample.thread, wait)));
                let Some((activity, shape)) = self.follow(sample) else { return };
                match seen {
                    Seen::OnCpu => drop(self.on_cpu.insert(sample.thread, activity)),
                    Seen::Waited(wait) => {
                        self.rates.0 += 1;
                        self.sessions.extend_to(activity.1, sample.at_ns + wait.length_ns);
                        let wait = Wait { weight_ns: (wait.weight_ns as f64 * wait.scale) as u64, ..wait };
                        self.count_wait(wait.site, &activity, wait.weight_ns);
                        self.blame(wait, activity, shape.as_deref(), sample.at_ns);
                    }
                    _ => self.rates.1[usize::from(sample.is_quiet)] += 1,
                }
            }
        }
    }

    /// Adds a sample to its session's history. None if it is of no known server.
    fn follow(&mut self, sample: &StatementSample) -> Option<(Activity, Option<Arc<Shape>>)> {
        let dialect = self.servers.dialect(sample.server, sample.at_ns)?;
        let shape = self.shapes.shape(dialect, sample.text, sample.is_cut);
        if !sample.is_quiet {
            self.probe.stop_following(sample.thread);
        }
        let mut after = None;
        if let Some(peer) = &sample.peer {
            let session = self.session(peer, dialect);
            session.tid = sample.tid;
            session.count_requests(sample.thread, sample.requests, sample.at_ns);
            if !sample.is_followed {
                session.history.skip_to(sample.at_ns, sample.is_quiet);
            }
            session.history.add(shape.clone(), sample.seen == Seen::Finished, sample.at_ns);
            after = session.history.last_of_transaction().cloned();
        }
        Some(((statement(sample, shape.as_deref(), after.as_deref()), socket(sample)), shape))
    }

    fn count_wait(&mut self, site: SiteId, activity: &Activity, nanoseconds: u64) {
        *self.pending.waits_us.entry((site, activity.clone())).or_default() += nanoseconds / 1000;
    }

    fn blame(&mut self, wait: Wait, activity: Activity, shape: Option<&Shape>, began_ns: u64) {
        let Some(waiter) = activity.1 else { return };
        let stands_for = wait.weight_ns as f64 / wait.length_ns.max(1) as f64;
        for (blocker, ns) in
            self.sessions.blame(waiter, shape, began_ns..began_ns + wait.length_ns, wait.waker)
        {
            if ns >= LEAST_BLOCKING_NS
                && let Some((thread, tid)) =
                    self.sessions.get(blocker.session).and_then(sessions::Session::quiet_thread)
            {
                self.probe.follow_blocker(thread, tid);
            }
            let key = (wait.site, activity.clone(), blocker);
            *self.pending.blocked_us.entry(key).or_default() += (ns as f64 * stands_for / 1000.0) as u64;
        }
    }

    /// The stack of the sample on a CPU that came last from this thread.
    pub fn add_cpu_stack(&mut self, thread: u32, stack: u64) {
        if let Some(activity) = self.on_cpu.remove(&thread) {
            *self.pending.cpu_samples.entry((stack, activity)).or_default() += 1;
        }
    }

    /// Counts the waits that go on, and keeps the rates of sampling. Call it with the ring empty,
    /// and with the last time at which the threads' states were known.
    pub fn catch_up(&mut self, known_until_ns: u64) {
        self.is_starting = false;
        if self.servers.is_empty() {
            return self.sleepers.clear();
        }
        let now_ns = StatementProbe::now_ns();
        for sleeper in std::mem::take(&mut self.sleepers).into_values() {
            self.begin_earlier_wait(sleeper, None);
        }
        let mut going_on: Vec<_> =
            self.long_waits.iter().filter(|(_, wait)| wait.is_earlier).map(|(id, _)| *id).collect();
        self.probe.long_waits(known_until_ns - LONG_WAIT_NS, |sample| {
            let (Seen::Waiting(site), Some(dialect)) =
                (sample.seen, self.servers.dialect(sample.server, now_ns))
            else {
                return;
            };
            // A background thread, at a site that was not yet known to be idle.
            if sample.text.is_empty() && sample.peer.is_none() {
                return;
            }
            going_on.push(sample.thread);
            if self.long_waits.get(&sample.thread).is_none_or(|wait| wait.began_ns != sample.at_ns) {
                let shape = self.shapes.shape(dialect, sample.text, sample.is_cut);
                let activity = (statement(&sample, shape.as_deref(), None), socket(&sample));
                let (began_ns, counted_until_ns) = (sample.at_ns, sample.at_ns);
                let wait = LongWait { site, activity, shape, began_ns, counted_until_ns, is_earlier: false };
                self.long_waits.insert(sample.thread, wait);
            }
        });
        for thread in going_on {
            let Some(wait) = self.long_waits.get_mut(&thread) else { continue };
            let new_ns = known_until_ns.saturating_sub(wait.counted_until_ns);
            wait.counted_until_ns += new_ns;
            *self.pending.waits_us.entry((wait.site, wait.activity.clone())).or_default() += new_ns / 1000;
        }
        // Its end was lost with a full ring.
        self.long_waits.retain(|_, wait| wait.counted_until_ns + HEARD_WITHIN_NS > known_until_ns);

        let (waits, followed, since_ns) = self.rates;
        if now_ns - since_ns >= STEER_EVERY_NS {
            let rate = |count| count as f64 * 1e9 / (now_ns - since_ns) as f64;
            self.probe.steer(rate(waits), followed.map(rate));
            self.rates = (0, [0; 2], now_ns);
            self.on_cpu.clear();
        }
    }

    /// The samples since the last call. Their definitions go into `entries`.
    pub fn take_tick(
        &mut self,
        at_us: u64,
        scheduler: &mut Scheduler,
        entries: &mut Vec<Entry>,
    ) -> StatementTick {
        entries.extend(self.take_state().map(Entry::Collector));
        let counts = self.sessions.take_counts(StatementProbe::now_ns().saturating_sub(HEARD_WITHIN_NS));
        let (numbers, sessions) = (&mut self.numbers, &self.sessions);
        let writer = TickWriter { numbers, sessions, scheduler, entries, now_s: at_us as f64 / 1e6 };
        let tick = writer.write(std::mem::take(&mut self.pending), counts);
        self.sessions.forget_the_quietest(self.long_waits.values().filter_map(|wait| wait.activity.1));
        if self.numbers.has_unnamed_shapes() && !std::mem::replace(&mut self.has_told_of_shapes, true) {
            entries.push(Entry::Notice(Notice {
                at_us,
                source: COLLECTOR.into(),
                text: TOO_MANY_SHAPES.into(),
            }));
        }
        tick
    }
}

fn socket(sample: &StatementSample) -> Option<u64> {
    sample.peer.as_ref().map(|peer| peer.socket)
}

fn statement(sample: &StatementSample, shape: Option<&Shape>, after: Option<&Shape>) -> Statement {
    match (shape, after) {
        (Some(shape), Some(after)) if shape.ends_transaction() => {
            Statement::End { shape: shape.text.clone(), after: after.text.clone() }
        }
        (Some(shape), _) => Statement::Shape(shape.text.clone()),
        (None, _) if sample.text.is_empty() => Statement::None,
        (None, _) => Statement::Unnamed,
    }
}
