//! All tracks of one `serve`: which server each follows, and which feeds reach it.

use super::config::Config;
use super::metrics::{Meter, Metrics};
use super::routing;
use super::sink::Disk;
use super::track::{Ended, Source, Track};
use super::watch::{Found, Watch, working_directory};
use crate::feeds::Feeds;
use crate::record::{Recorder, say};
use hostprof_recording::{EndReason, Entry, Feed};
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
/// A recorder's tables of wait sites and stacks only grow, so between runs it is replaced.
const RECORDER_LIFE: Duration = Duration::from_secs(6 * 3600);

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
    open_feeds: BTreeMap<u64, Feed>,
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
        service.search(true);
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
            self.search(false);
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

    pub fn take(&mut self, entry: Entry) {
        match &entry {
            Entry::Feed(feed) => {
                // Its server may have started a moment ago.
                if self.open_feeds.is_empty() {
                    self.search(true);
                }
                self.share_polled_settings(false);
                self.route(self.feed_count, feed, None);
                self.open_feeds.insert(self.feed_count, feed.clone());
                self.feed_count += 1;
            }
            Entry::Settings(_) => self.share_polled_settings(true),
            _ => self.tracks().for_each(|track| track.take_event(&entry)),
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
        self.disk.give_up_the_rest();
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
        let is_old = followed.track.source.recorder.started().elapsed() > RECORDER_LIFE;
        if let Some(server) = followed.server.as_ref().filter(|_| is_old && followed.is_running())
            && !followed.track.is_in_a_run()
            && let Ok(recorder) = Source::attach(&server.pids, &self.config)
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
            followed.gone_since = Some(Instant::now());
            self.next_search = Instant::now();
        }
    }

    fn search(&mut self, is_urgent: bool) {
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
            let vacant = self.followed.iter().enumerate().filter_map(|(index, followed)| {
                let server = followed.server.as_ref().filter(|server| server.program == found.program)?;
                followed.gone_since.map(|_| (server.directory != found.directory, index))
            });
            let outcome = match vacant.min() {
                _ if self.passed_over.contains(&pid) => continue,
                Some((_, index)) => self.follow_restart(index, found),
                None if is_urgent || seen_before.contains(&pid) => self.follow_new(found),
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
        self.open_feeds.clone().iter().for_each(|(number, feed)| self.route(*number, feed, Some(&name)));
    }

    fn close_tracks(&mut self, is_done: impl FnMut(&mut Followed) -> bool, reason: EndReason) {
        let done: Vec<_> = self.followed.extract_if(.., is_done).collect();
        let ended =
            done.into_iter().flat_map(|followed| followed.track.close(reason, &mut self.disk)).collect();
        self.keep_runs(ended);
    }

    fn names(&self) -> Vec<String> {
        self.followed.iter().map(|followed| followed.track.name.clone()).collect()
    }

    /// To every track that it may be about, or to `only` that one.
    fn route(&mut self, number: u64, feed: &Feed, only: Option<&str>) {
        let names = self.names();
        let servers = routing::servers_of(feed, &Vec::from_iter(names.iter().map(String::as_str)));
        for track in self.tracks().filter(|track| servers.contains(&&*track.name)) {
            if only.is_none_or(|only| only == track.name) {
                track.has_company = servers.len() > 1;
                track.add_feed(number, feed);
            }
        }
    }

    fn share_polled_settings(&mut self, is_news: bool) {
        let (names, now_us) = (self.names(), self.now_us());
        let names = Vec::from_iter(names.iter().map(String::as_str));
        let polled: Vec<_> = self.feeds.polled().collect();
        for Followed { track, .. } in &mut self.followed {
            let own = polled.iter().copied().filter(|polled| {
                let protocol = polled.values.get("server.protocol").map_or("", String::as_str);
                routing::speaking(&[protocol], &names).contains(&&*track.name)
            });
            track.set_polled(now_us, &Vec::from_iter(own), is_news);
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
