//! Made-up servers in which each second has a known cause.

use crate::throughput::Work;
use hostprof_recording::metrics::{LOAD_CPU, LOAD_THREADS, TARGET_THROTTLED};

mod findings;
mod holders;
mod properties;

use super::*;
use crate::Activity;
use crate::threads::{LockKind, Threads};
use hostprof_recording::{
    Behind, Encoder, Entry, Frame, Header, Module, Readings, Recording, Rival, Rows, Site, SiteName,
    ThreadTick, WaitKind,
};

const SECONDS: u64 = 4;
const AWAITS_CLIENT: &str = "poll vio_read do_command";
const PARSES: &str = "parse_sql dispatch_command do_command";

/// Every second is the same. Times are in threads, and stacks are innermost first.
#[derive(Clone, Default)]
struct Server {
    entries: Vec<Entry>,
    functions: Vec<&'static str>,
    stacks: u64,
    sites: u64,
    rivals: u64,
    tick: ThreadTick,
    readings: Readings,
    work: Work,
    seconds: u64,
}

fn us(threads: f64) -> u64 {
    (threads * 1e6).round() as u64
}

impl Server {
    fn new(rate: f64, clients: f64) -> Self {
        let (ops, unit) = (rate * SECONDS as f64, "transactions".into());
        let entries = vec![Entry::Module(Module { path: "/bin/server".into(), build_id: None })];
        Self {
            entries,
            seconds: SECONDS,
            work: Work { ops, unit, clients: Some(clients), ..Work::default() },
            ..Self::default()
        }
    }

    fn at_fixed_rate(mut self, latency_s: f64) -> Self {
        (self.work.fixed_rate, self.work.mean_latency_s) = (true, Some(latency_s));
        self
    }

    /// A function whose name starts with `?` has none, as in a stripped binary.
    fn stack(&mut self, functions: &'static str) -> u64 {
        for (depth, function) in functions.rsplit(' ').enumerate() {
            let frame = self.functions.iter().position(|known| *known == function).unwrap_or_else(|| {
                let name = (!function.starts_with('?')).then(|| function.into());
                self.entries.push(Entry::Frames(vec![Frame { module: 0, offset: 0, name }]));
                self.functions.push(function);
                self.functions.len() - 1
            });
            self.entries
                .push(Entry::Stacks(Rows(vec![[if depth == 0 { 0 } else { self.stacks }, frame as u64]])));
            self.stacks += 1;
        }
        self.stacks - 1
    }

    fn waits(self, kind: WaitKind, stack: &'static str, threads: f64, count: u64) -> Self {
        self.waits_at(Site { kind, ..Site::default() }, stack, threads, count)
    }

    fn waits_at(mut self, site: Site, stack: &'static str, threads: f64, count: u64) -> Self {
        let stack = self.stack(stack);
        self.entries.push(Entry::Site(Site { process: "server".into(), ..site }));
        self.tick.waits.push([self.sites, us(threads), count]);
        self.tick.wait_stacks.push([self.sites, stack, 1]);
        self.sites += 1;
        self
    }

    fn awaits_clients(self, threads: f64) -> Self {
        self.waits(WaitKind::Poll, AWAITS_CLIENT, threads, 1000)
    }

    fn syncs(self, file: &str, stack: &'static str, threads: f64, count: u64) -> Self {
        let site = Site { kind: WaitKind::Sync, file: Some(file.into()), ..Site::default() };
        self.waits_at(site, stack, threads, count)
    }

    /// This and the next three are about the latest site.
    fn behind(mut self, cause: Behind, threads: f64) -> Self {
        self.tick.behind.push([self.sites - 1, cause as u64, us(threads)]);
        self
    }

    fn with_event(mut self, event: &str) -> Self {
        let wait_event = Some(event.into());
        self.entries.push(Entry::SiteName(SiteName { site: self.sites - 1, lock: None, wait_event }));
        self
    }

    fn runs(mut self, stack: &'static str, threads: f64) -> Self {
        let stack = self.stack(stack);
        self.tick.running.push([self.sites - 1, us(threads), 0]);
        self.tick.cpu_stacks.push([stack, us(threads) / 1000]);
        self
    }

    fn queues_behind(mut self, rival: Rival, threads: f64) -> Self {
        self.tick.running.push([self.sites - 1, 0, us(threads)]);
        self.tick.rivals.push([self.rivals, us(threads)]);
        self.entries.push(Entry::Rival(rival));
        self.rivals += 1;
        self
    }

    fn generator(mut self, threads: u64, running: f64, rival: Rival, queued: f64) -> Self {
        self.readings.value(&LOAD_CPU, "", us(running));
        self.readings.value(&LOAD_THREADS, "", threads);
        self.tick.client_queued = Some(us(queued));
        self.tick.client_rivals.push([self.rivals, us(queued)]);
        self.entries.push(Entry::Rival(rival));
        self.rivals += 1;
        self
    }

    fn recording(&self) -> Recording {
        let (mut entries, mut encoder) = (self.entries.clone(), Encoder::default());
        for second in 1..=self.seconds {
            entries.extend(encoder.tick(second * 1_000_000, &self.readings, Some(self.tick.clone())));
        }
        Recording::from_entries(Header { interval_us: 1_000_000, ..Header::default() }, entries).unwrap()
    }

    /// The same for `times` as long.
    fn longer(mut self, times: u64) -> Self {
        self.seconds *= times;
        self.work.ops *= times as f64;
        self
    }

    fn budget(&self) -> Explanation {
        explained(&[self], break_down)
    }

    fn against(&self, before: &Self) -> Explanation {
        explained(&[before, self], |runs| explain(&runs[..1], &runs[1..]))
    }
}

fn with_spans<T>(servers: &[&Server], analyze: impl Fn(&[Span]) -> Option<T>) -> T {
    let recordings = Vec::from_iter(servers.iter().map(|server| server.recording()));
    let threads = Vec::from_iter(recordings.iter().map(Threads::new));
    let runs = threads.iter().zip(servers).map(|(threads, server)| {
        Span::new(threads, Vec::from([threads.recording.ticks()]), Some(server.work.clone()))
    });
    analyze(&Vec::from_iter(runs)).unwrap()
}

fn explained(servers: &[&Server], explain: fn(&[Span]) -> Option<Explanation>) -> Explanation {
    let explanation = with_spans(servers, explain);
    let sum: f64 = explanation.causes.iter().map(|cause| cause.change).sum();
    assert!(
        (sum - (explanation.after - explanation.before)).abs()
            < explanation.after.max(explanation.before) * 0.01,
        "{explanation:?}"
    );
    explanation
}

impl Explanation {
    /// All of its causes in order, with their milliseconds for each transaction.
    #[track_caller]
    fn assert_is(&self, expected: &[(Cause, f64)]) {
        let found = self.causes.iter().map(|it| (it.cause, (it.change * 1e5).round() / 100.0));
        assert_eq!(Vec::from_iter(found.filter(|(_, ms)| *ms != 0.0)), expected, "{self:#?}");
    }

    #[track_caller]
    fn assert_advises(&self, advice: Advice) {
        assert_eq!(self.causes[0].advice, Some(advice));
    }

    #[track_caller]
    fn assert_finds(&self, theme: Theme) {
        assert_eq!(self.findings[0].theme, theme, "{:#?}", self.findings);
    }
}

/// Four clients, and 4 ms for each transaction: 1 on a CPU and 3 in the client.
fn usual() -> Server {
    Server::new(1000.0, 4.0).awaits_clients(3.0).runs(PARSES, 1.0)
}

/// The same at half the rate, with two threads' time still to be placed.
fn halved() -> Server {
    Server::new(500.0, 4.0).awaits_clients(1.5).runs(PARSES, 0.5)
}

#[test]
fn a_budget_adds_up_to_the_time_that_clients_waited() {
    usual().budget().assert_is(&[(Cause::Client, 3.0), (Cause::Cpu, 1.0)]);
    usual().against(&usual()).assert_is(&[]);
}

#[test]
fn a_wait_for_a_lock_goes_to_what_held_up_its_holder() {
    let reads = "pthread_cond_wait buf_page_get dispatch_command";
    let after = halved().waits(WaitKind::FutexBitset, reads, 2.0, 500).behind(Behind::Disk, 1.5);
    after.against(&usual()).assert_is(&[(Cause::Disk, 3.0), (Cause::Lock, 1.0)]);
}

#[test]
fn background_work_counts_only_if_a_request_waits_for_it() {
    usual().syncs("data/table", "fsync page_cleaner mysqld_main", 1.0, 200).against(&usual()).assert_is(&[]);
}

#[test]
fn a_wait_behind_a_checkpoint_is_not_put_down_to_durability() {
    let reads = "pthread_cond_wait buf_page_get dispatch_command";
    let after = halved().waits(WaitKind::FutexBitset, reads, 2.0, 500).behind(Behind::Sync, 2.0);
    let explanation = after.syncs("data/table", "fsync page_cleaner mysqld_main", 1.0, 200).against(&usual());
    explanation.assert_is(&[(Cause::Fsync, 4.0)]);
    explanation.assert_finds(Theme::Activity(Activity::Checkpoint));
}

#[test]
fn the_finding_follows_what_the_wait_was_for() {
    for (kind, stack, theme) in [
        (
            WaitKind::Sleep,
            "nanosleep log_free_check_wait dispatch_command",
            Theme::Activity(Activity::Checkpoint),
        ),
        (
            WaitKind::Futex,
            "pthread_mutex_lock open_table dispatch_command",
            Theme::Lock(LockKind::Latch, Some("open_table".into())),
        ),
        (WaitKind::FileRead, "pread buf_read_page dispatch_command", Theme::Activity(Activity::ReadingPages)),
        (
            WaitKind::FileWrite,
            "pwrite write_keys filesort dispatch_command",
            Theme::Activity(Activity::SortSpill),
        ),
        (WaitKind::Poll, "epoll_wait SyncRepWaitForLSN PortalRun", Theme::Replica),
        (WaitKind::Send, "send vio_write dispatch_command", Theme::Cause(Cause::Network)),
    ] {
        halved().waits(kind, stack, 2.0, 500).against(&usual()).assert_finds(theme);
    }
    halved().queues_behind(Rival::Target, 2.0).against(&usual()).assert_advises(Advice::GiveCpus);
    halved().runs(PARSES, 2.0).against(&usual()).assert_finds(Theme::Activity(Activity::Parsing));
}

#[test]
fn the_run_queue_goes_to_whoever_had_the_cpu() {
    let after = halved().queues_behind(Rival::Process("gzip".into()), 1.5).queues_behind(Rival::Target, 0.5);
    let explanation = after.against(&usual());
    // The target does no more work for each transaction, so its own queue is new only through the neighbour.
    explanation.assert_is(&[(Cause::Neighbour, 4.0)]);
    explanation.assert_advises(Advice::StopNeighbour(Some("gzip".into())));
}

#[test]
fn a_quota_holds_back_every_thread_that_wants_the_cpu() {
    // Three threads share one CPU, which the quota withholds for half of the time.
    let server = Server::new(1000.0, 3.0).awaits_clients(0.0).runs(PARSES, 0.5);
    let mut server = server.queues_behind(Rival::Idle, 0.5).queues_behind(Rival::Target, 2.0);
    server.readings.value(&TARGET_THROTTLED, "", us(0.5));
    let parts = server.budget().causes.into_iter().map(|it| (it.cause, (it.change * 1e5).round() / 100.0));
    assert_eq!(
        std::collections::BTreeMap::from_iter(parts),
        [(Cause::Cpu, 1.5), (Cause::Throttled, 1.5)].into()
    );
}

#[test]
fn a_starved_generator_holds_up_every_connection_of_its_thread() {
    let starved = |threads| {
        let server = Server::new(500.0, 8.0).awaits_clients(7.5).runs(PARSES, 0.5);
        server.generator(threads, 0.2, Rival::Process("gzip".into()), 0.8).budget()
    };
    starved(1).assert_is(&[(Cause::Neighbour, 12.0), (Cause::Client, 3.0), (Cause::Cpu, 1.0)]);
    starved(8).assert_is(&[(Cause::Client, 13.4), (Cause::Neighbour, 1.6), (Cause::Cpu, 1.0)]);
}

#[test]
fn a_starved_generator_does_not_hold_up_connections_that_are_thinking() {
    let server = Server::new(1000.0, 1000.0).awaits_clients(999.5).runs(PARSES, 0.5);
    let budget = server.generator(1, 0.1, Rival::Process("gzip".into()), 0.3).budget();
    assert!(budget.causes[0].cause == Cause::Client && budget.causes[0].share > 0.98, "{budget:#?}");
}

#[test]
fn a_spin_for_the_logs_flush_is_fsync() {
    let after = halved().runs("log_write_up_to ha_commit_trans dispatch_command", 2.0);
    let after = after
        .syncs("data/redo", "fsync log_flusher mysqld_main", 0.2, 400)
        .runs("log_flusher mysqld_main", 0.8);
    after.against(&usual()).assert_is(&[(Cause::Fsync, 4.0)]);
}

#[test]
fn a_spin_goes_where_the_sleeps_on_its_lock_go() {
    let spinning = halved().runs("ssux_lock_impl::wr_wait buf_page_get dispatch_command", 1.0);
    let sleeps = "syscall ssux_lock_impl::wr_wait buf_page_get dispatch_command";
    let after = spinning.waits(WaitKind::Futex, sleeps, 1.0, 100).behind(Behind::Disk, 0.75);
    after.against(&usual()).assert_is(&[(Cause::Disk, 3.0), (Cause::Lock, 1.0)]);
}

#[test]
fn a_stripped_valkeys_io_threads_are_idle_whether_parked_or_spinning() {
    let parked = Site { kind: WaitKind::Futex, thread: "io_thd_1".into(), ..Site::default() };
    let server = Server::new(1000.0, 1.0).waits(WaitKind::Poll, "epoll_wait aeMain", 0.75, 1000);
    let server =
        server.runs("processCommand aeMain", 0.25).waits_at(parked, "pthread_mutex_lock ?loop", 1.5, 1);
    server.runs("?clock ?loop", 0.5).budget().assert_is(&[(Cause::Client, 0.75), (Cause::Cpu, 0.25)]);
}

#[test]
fn a_backend_that_waits_for_an_io_worker_waits_for_the_disk() {
    let after = halved().waits(WaitKind::Poll, "epoll_wait ?wait PortalRun", 2.0, 500);
    after.with_event("IO:AioIoCompletion").against(&usual()).assert_is(&[(Cause::Disk, 4.0)]);
}

#[test]
fn a_sleep_counts_only_if_it_is_the_loads_own() {
    let sleeps = "pthread_cond_timedwait Item_func_sleep::val_int dispatch_command";
    for count in [0, 2] {
        usual().waits(WaitKind::FutexBitset, sleeps, 1.0, count).against(&usual()).assert_is(&[]);
    }
    // In every transaction, or in a few long ones.
    for count in [500, 2] {
        let explanation = halved().waits(WaitKind::FutexBitset, sleeps, 2.0, count).against(&usual());
        explanation.assert_is(&[(Cause::Unexplained, 4.0)]);
        explanation.assert_advises(Advice::RemoveSleep);
    }
}

#[test]
fn under_a_fixed_rate_a_stall_is_charged_with_the_queue_that_it_builds() {
    let server = |awaiting| Server::new(1000.0, 4.0).awaits_clients(awaiting).runs(PARSES, 0.1);
    // Each second all four connections wait 101 ms, in which 100 more requests wait 50.5 ms on average.
    let locked =
        server(3.496).waits(WaitKind::FutexBitset, "MDL_wait::timed_wait dispatch_command", 0.404, 4);
    let explanation = locked.at_fixed_rate(0.2e-3 + 5.454e-3).against(&server(3.9).at_fixed_rate(0.2e-3));
    assert_eq!(explanation.causes[0].cause, Cause::Lock);
    assert!(explanation.causes[0].share > 0.98, "{explanation:#?}");
}

#[test]
fn requests_that_queue_for_one_busy_thread_go_to_what_it_does() {
    let server = Server::new(1000.0, 50.0).waits(WaitKind::Poll, "epoll_wait aeMain", 0.0, 1);
    let server = server.runs("processCommand aeMain", 0.25).syncs("data/log", "fdatasync aeMain", 0.75, 100);
    server.budget().assert_is(&[(Cause::Fsync, 37.5), (Cause::Cpu, 12.5)]);
}

#[test]
fn two_causes_at_once_each_have_their_share() {
    let after = halved().runs("filesort dispatch_command do_command", 1.5);
    let after = after.waits(WaitKind::FileRead, "pread buf_read_page dispatch_command", 0.5, 500);
    let found = after.against(&usual()).findings.into_iter().map(|it| (it.theme, (it.share * 100.0).round()));
    let expected =
        [(Theme::Activity(Activity::Sorting), 75.0), (Theme::Activity(Activity::ReadingPages), 25.0)];
    assert_eq!(Vec::from_iter(found), expected);
}

#[test]
fn clients_that_share_few_connections_queue_in_a_pool() {
    let server = |rate, connections: f64| {
        let waiting =
            Server::new(rate, 16.0).waits(WaitKind::Poll, "epoll_wait PostgresMain", connections / 2.0, 1000);
        waiting.runs("PortalRun PostgresMain", connections / 2.0)
    };
    // Each transaction holds a connection for 1 ms.
    server(2000.0, 2.0).against(&server(16_000.0, 16.0)).assert_is(&[(Cause::Pool, 7.0)]);
    // With no pooler in sight and no other run, nothing says that there is a pool.
    assert!(server(2000.0, 2.0).budget().causes.iter().all(|it| it.cause != Cause::Pool));
}

#[test]
fn more_round_trips_are_retries_only_with_rollbacks() {
    let twice = |last| halved().awaits_clients(1.5).runs(PARSES, 0.4).runs(last, 0.1);
    let before = Server::new(1000.0, 4.0).waits(WaitKind::Poll, AWAITS_CLIENT, 3.0, 2000).runs(PARSES, 1.0);
    twice("ha_rollback_trans dispatch_command do_command")
        .against(&before)
        .assert_is(&[(Cause::Retries, 4.0)]);
    twice(PARSES).against(&before).assert_is(&[(Cause::Client, 3.0), (Cause::Cpu, 1.0)]);
}
