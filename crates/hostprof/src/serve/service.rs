//! All tracks of one `serve`: which server each follows, and which feeds reach it.

use super::config::Config;
use super::metrics::{Meter, Metrics};
use super::routing::{self, Candidate};
use super::sink::Disk;
use super::track::{Ended, Source, Track};
use super::watch::{Found, Watch, working_directory};
use crate::feeds::{Feeds, Origin};
use crate::record::{Recorder, say};
use hostprof_recording::{EndReason, Entry, Feed, Side};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::{Duration, Instant};

/// The track of the host alone, while there is no server.
const HOST: &str = "host";
/// Each has its own eBPF programs and its own memory.
const MOST_SERVERS: usize = 4;
const SEARCH_WHILE_WAITING: Duration = Duration::from_millis(500);
const SEARCH_FOR_MORE: Duration = Duration::from_secs(10);
/// A server that stays away for longer than this is not being restarted.
const RESTART_PATIENCE: Duration = Duration::from_secs(120);

pub struct Service {
    pub feeds: Feeds,
    pub disk: Disk,
    metrics: Metrics,
    config: Rc<Config>,
    /// Time 0 of the service's clock.
    epoch: Instant,
    watch: Watch,
    followed: Vec<Followed>,
    /// Those that are open, by number.
    open_feeds: BTreeMap<u64, (Feed, Origin)>,
    feed_count: u64,
    next_search: Instant,
    /// Seen by the last search. A process that is there for a moment gets no track.
    candidates: BTreeSet<u32>,
    /// Those that have been said not to be recorded.
    passed_over: BTreeSet<u32>,
}

struct Followed {
    track: Track,
    /// None for the host alone.
    server: Option<Found>,
    /// With its children, which may outlive it and are no new server.
    members: Vec<u32>,
    gone_since: Option<Instant>,
}

impl Followed {
    fn is_running(&self) -> bool {
        self.server.is_some() && self.gone_since.is_none()
    }

    fn pids(&self) -> &[u32] {
        self.server.as_ref().map_or(&[], |server| &server.pids)
    }
}

impl Service {
    pub fn start(config: Rc<Config>, watch: Watch, mut feeds: Feeds, disk: Disk) -> anyhow::Result<Self> {
        let epoch = Instant::now();
        feeds.set_start(epoch);
        let (followed, open_feeds, feed_count, candidates, passed_over) = Default::default();
        let mut service = Self {
            feeds,
            disk,
            metrics: Metrics::default(),
            config,
            epoch,
            watch,
            followed,
            open_feeds,
            feed_count,
            next_search: epoch,
            candidates,
            passed_over,
        };
        service.search(Some(&Origin::default()));
        service.fall_back_on_host()?;
        service.write();
        Ok(service)
    }

    pub fn due(&self) -> Instant {
        self.followed
            .iter()
            .map(|followed| followed.track.source.recorder.due())
            .fold(self.next_search, Instant::min)
    }

    /// Does what is due.
    pub fn step(&mut self) -> anyhow::Result<()> {
        for index in 0..self.followed.len() {
            if self.followed[index].track.source.recorder.due() <= Instant::now() {
                self.tick(index);
            }
        }
        if self.next_search <= Instant::now() {
            self.search(None);
            let has_left = |followed: &mut Followed| {
                followed.gone_since.is_some_and(|since| since.elapsed() > RESTART_PATIENCE)
                    && !followed.track.is_in_a_run()
            };
            self.close_tracks(has_left, EndReason::ServerGone);
            self.fall_back_on_host()?;
        }
        self.write();
        Ok(())
    }

    pub fn take(&mut self, entry: Entry, origin: Origin) {
        match &entry {
            Entry::Feed(feed) => {
                // Its server may have started a moment ago.
                if candidates(&self.followed, &origin).iter().all(|(_, is_about)| *is_about != Some(true)) {
                    self.search(Some(&origin));
                }
                self.share_polled_settings(false);
                self.route(self.feed_count, feed, &origin, None);
                self.open_feeds.insert(self.feed_count, (feed.clone(), origin));
                self.feed_count += 1;
            }
            Entry::Settings(_) => self.share_polled_settings(true),
            Entry::Mark(_) => self.route_mark(&entry, &origin),
            _ => {
                // A benchmark that breaks off may be the first to notice that its server has died.
                if matches!(&entry, Entry::FeedEnd(end) if end.failure.is_some() || end.totals.is_none()) {
                    (0..self.followed.len()).for_each(|index| self.check_on(index));
                }
                self.tracks().for_each(|track| track.take_event(&entry));
            }
        }
        match entry {
            Entry::FeedEnd(end) => {
                self.open_feeds.remove(&end.feed);
                self.write();
            }
            Entry::Notice(notice) => say(&notice.text),
            _ => {}
        }
    }

    pub fn stop(&mut self) {
        self.close_tracks(|_| true, EndReason::ServiceStopped);
        self.write();
        self.disk.finish();
    }

    /// The page that Prometheus reads.
    pub fn scrape(&mut self) -> String {
        for followed in &mut self.followed {
            followed.track.count_thread_time();
            if let (Some(meter), Some(_)) = (&followed.track.meter, &followed.server) {
                meter.set_up(followed.is_running());
            }
        }
        self.metrics.page(&self.disk)
    }

    /// One line for `systemctl status`.
    pub fn status(&self) -> String {
        let running = self.followed.iter().filter(|followed| followed.is_running());
        let status = match Vec::from_iter(running.map(|followed| followed.track.name.as_str())).join(", ") {
            none if none.is_empty() => format!("waiting for {}, and recording the host", self.watch.wanted()),
            names => format!("recording {names}"),
        };
        if self.disk.is_blocked() { status + "; the disk has no room" } else { status }
    }

    fn now_us(&self) -> i64 {
        self.epoch.elapsed().as_micros() as i64
    }

    fn tracks(&mut self) -> impl Iterator<Item = &mut Track> {
        self.followed.iter_mut().map(|followed| &mut followed.track)
    }

    fn tick(&mut self, index: usize) {
        let followed = &mut self.followed[index];
        followed.track.tick(&mut self.disk);
        self.check_on(index);
        let followed = &mut self.followed[index];
        if followed.gone_since.is_none()
            && followed.track.source.is_worn(followed.track.is_in_a_run())
            && let Ok(recorder) = Source::attach(followed.pids(), &self.config)
        {
            followed.track.switch_to(recorder, self.epoch, false);
        }
    }

    fn check_on(&mut self, index: usize) {
        let now_us = self.now_us();
        let followed = &mut self.followed[index];
        let Some(server) = followed.server.as_mut().filter(|_| followed.gone_since.is_none()) else { return };
        let host = followed.track.source.recorder.host();
        if host.target_lives() {
            followed.members = host.pids();
            server.directory = working_directory(server.pids[0]).or(server.directory.take());
        } else {
            let text = format!("{} has exited", followed.track.name);
            say(&format!("{text}; waiting for it to come back"));
            followed.track.notice(now_us, text);
            followed.track.note_exit();
            followed.gone_since = Some(Instant::now());
            self.next_search = Instant::now();
        }
    }

    /// `urgent` is the origin of a feed that is waiting to be routed.
    fn search(&mut self, urgent: Option<&Origin>) {
        (0..self.followed.len()).for_each(|index| self.check_on(index));
        let is_waiting = |service: &Self| !service.followed.iter().any(Followed::is_running);
        let mut found = self.watch.find(is_waiting(self));
        let is_known = |pid: &u32| self.followed.iter().any(|followed| followed.members.contains(pid));
        // The other processes of a unit may well outlive the ones that were followed.
        found.retain(
            |found| if self.watch.is_single() { is_waiting(self) } else { !is_known(&found.pids[0]) },
        );
        self.passed_over.retain(|pid| found.iter().any(|found| found.pids[0] == *pid));
        let seen_before = std::mem::take(&mut self.candidates);
        for found in found {
            let pid = found.pids[0];
            if urgent.is_some_and(|origin| origin.concerns(&found.pids) == Some(true)) {
                self.make_room(pid);
            }
            let vacant = self.followed.iter().enumerate().filter_map(|(index, followed)| {
                let server = followed.server.as_ref().filter(|server| server.program == found.program)?;
                followed.gone_since.map(|_| (server.directory != found.directory, index))
            });
            let outcome = match vacant.min() {
                _ if self.passed_over.contains(&pid) => continue,
                Some((_, index)) => self.follow_restart(index, found),
                None if urgent.is_some() || seen_before.contains(&pid) => self.follow_new(found),
                None => {
                    self.candidates.insert(pid);
                    continue;
                }
            };
            if let Err(error) = outcome {
                say(&format!("not recording process {pid}: {error:#}"));
                self.passed_over.insert(pid);
            }
        }
        let is_settled =
            self.candidates.is_empty() && self.followed.iter().all(Followed::is_running) && !is_waiting(self);
        self.next_search = Instant::now() + if is_settled { SEARCH_FOR_MORE } else { SEARCH_WHILE_WAITING };
    }

    /// A server that is being driven takes the place of the one that has been idle for longest.
    fn make_room(&mut self, pid: u32) {
        self.passed_over.remove(&pid);
        let running = self.followed.iter().filter(|followed| followed.is_running());
        let idle = running.clone().filter(|followed| !followed.track.is_in_a_run());
        let idlest = idle.min_by_key(|followed| followed.track.last_run_start());
        if let Some(idlest) = idlest.filter(|_| running.count() >= MOST_SERVERS) {
            let name = idlest.track.name.clone();
            say(&format!("{name} is idle, and gives its place to process {pid}, which is being driven"));
            self.close_tracks(|followed| followed.track.name == name, EndReason::ServerStarted);
        }
    }

    fn follow_restart(&mut self, index: usize, found: Found) -> anyhow::Result<()> {
        let recorder = Source::attach(&found.pids, &self.config)?;
        let now_us = self.now_us();
        let followed = &mut self.followed[index];
        followed.track.switch_to(recorder, self.epoch, true);
        let text = format!("{} has restarted, as process {}", followed.track.name, found.pids[0]);
        say(&text);
        followed.track.notice(now_us, text);
        (followed.members, followed.server, followed.gone_since) = (found.pids.clone(), Some(found), None);
        Ok(())
    }

    fn follow_new(&mut self, found: Found) -> anyhow::Result<()> {
        let running = self.followed.iter().filter(|followed| followed.is_running()).count();
        anyhow::ensure!(
            running < MOST_SERVERS,
            "{MOST_SERVERS} servers are recorded already; choose with --name or --unit"
        );
        let mut names =
            (1..).map(|n| if n == 1 { found.program.clone() } else { format!("{}-{n}", found.program) });
        let name = names.find(|name| self.followed.iter().all(|followed| followed.track.name != *name));
        let name = name.unwrap_or_default();
        let recorder = Source::attach(&found.pids, &self.config)?;
        say(&format!("recording {name}, process {}", found.pids[0]));
        let is_replaced = |followed: &mut Followed| {
            followed.server.is_none() || !followed.is_running() && !followed.track.is_in_a_run()
        };
        self.close_tracks(is_replaced, EndReason::ServerStarted);
        self.add_track(name, recorder, Some(found));
        Ok(())
    }

    fn fall_back_on_host(&mut self) -> anyhow::Result<()> {
        if self.followed.is_empty() {
            let recorder = Source::attach(&[], &self.config)?;
            self.add_track(HOST.into(), recorder, None);
            say(&self.status());
        }
        Ok(())
    }

    fn add_track(&mut self, name: String, recorder: Recorder, server: Option<Found>) {
        let meter = self.config.listen.map(|_| Meter::new(&self.metrics, &name));
        let track = Track::new(name.clone(), recorder, self.epoch, Rc::clone(&self.config), meter);
        let members = server.iter().flat_map(|server| server.pids.clone()).collect();
        self.followed.push(Followed { track, server, members, gone_since: None });
        self.share_polled_settings(true);
        for (number, (feed, origin)) in self.open_feeds.clone() {
            self.route(number, &feed, &origin, Some(&name));
        }
    }

    fn close_tracks(&mut self, is_done: impl FnMut(&mut Followed) -> bool, reason: EndReason) {
        let done: Vec<_> = self.followed.extract_if(.., is_done).collect();
        if !done.is_empty() {
            self.passed_over.clear();
        }
        let ended =
            done.into_iter().flat_map(|followed| followed.track.close(reason, &mut self.disk)).collect();
        self.keep_runs(ended);
    }

    /// To every track that it may be about, or to `only` that one.
    fn route(&mut self, number: u64, feed: &Feed, origin: &Origin, only: Option<&str>) {
        let servers = owned(routing::servers_of(feed, &candidates(&self.followed, origin)));
        for track in self.tracks().filter(|track| servers.contains(&track.name)) {
            if only.is_none_or(|only| only == track.name) {
                track.has_company = servers.len() > 1;
                track.add_feed(number, feed);
            }
        }
    }

    /// A mark that names no server passes by the benchmarks of other users, if its own has one.
    fn route_mark(&mut self, mark: &Entry, origin: &Origin) {
        let servers = owned(routing::likeliest(&[], &candidates(&self.followed, origin)));
        let loads = self.open_feeds.iter().filter(|(_, (feed, _))| feed.side == Side::Client);
        let (own, others): (Vec<_>, Vec<_>) = loads.partition(|(_, (_, from))| from.user == origin.user);
        for Followed { track, .. } in &mut self.followed {
            let takes = |loads: &[(&u64, _)]| loads.iter().any(|(number, _)| track.has_feed(**number));
            if servers.contains(&track.name) && (own.is_empty() || takes(&own) || !takes(&others)) {
                track.take_event(mark);
            }
        }
    }

    fn share_polled_settings(&mut self, is_news: bool) {
        let now_us = self.now_us();
        let routed = self.feeds.polled().map(|polled| {
            let protocol = polled.values.get("server.protocol").map_or("", String::as_str);
            (polled, owned(routing::likeliest(&[protocol], &candidates(&self.followed, &polled.origin))))
        });
        let routed: Vec<_> = routed.collect();
        for Followed { track, .. } in &mut self.followed {
            let own = routed.iter().filter(|(_, servers)| servers.contains(&track.name));
            let own: Vec<_> = own.map(|(polled, _)| *polled).collect();
            track.set_polled(now_us, &own, is_news);
        }
    }

    fn keep_runs(&mut self, ended: Vec<Ended>) {
        let verdicts: Vec<_> = ended.iter().map(|run| run.has_work && !run.stood_by(&ended)).collect();
        for (run, is_kept) in ended.into_iter().zip(verdicts) {
            if is_kept { self.disk.close(run.sink, run.reason) } else { self.disk.discard(&run.sink) }
        }
    }

    fn write(&mut self) {
        let ended = self.tracks().flat_map(|track| std::mem::take(&mut track.ended)).collect();
        self.keep_runs(ended);
        let open = self.followed.iter_mut().flat_map(|followed| followed.track.sinks());
        if let Some(loss) = self.disk.write(open) {
            let now_us = self.now_us();
            self.tracks().for_each(|track| track.notice(now_us, loss.clone()));
        }
    }
}

fn candidates<'a>(followed: &'a [Followed], origin: &Origin) -> Vec<Candidate<'a>> {
    followed.iter().map(|followed| (followed.track.name.as_str(), origin.concerns(followed.pids()))).collect()
}

fn owned(names: Vec<&str>) -> Vec<String> {
    names.into_iter().map(String::from).collect()
}
