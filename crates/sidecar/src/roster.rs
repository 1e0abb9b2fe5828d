//! Which servers are recorded: finds them, notices their exits, and follows their restarts.

use crate::buffered::BufferedRecorder;
use crate::config::Config;
use crate::prometheus::{Exporter, ServerMetrics};
use crate::run::EndedRun;
use crate::track::Track;
use crate::watch::{Instance, Watch, working_directory};
use hostprof_recorder::feeds::Origin;
use hostprof_recorder::{Recorder, say};
use hostprof_recording::{EndReason, LONGEST_RESTART};
use hostprof_store::{HOST_ALONE, Spool};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// Each recorded server costs its own eBPF programs and memory, so there is a limit.
const MOST_SERVERS: usize = 4;
const SEARCH_WHILE_WAITING: Duration = Duration::from_millis(500);
const SEARCH_FOR_MORE: Duration = Duration::from_secs(10);

pub struct Roster {
    pub followed: Vec<Followed>,
    /// The names of the tracks that have not yet been told of the open feeds.
    pub added: Vec<String>,
    /// Time 0 of the service's clock.
    pub epoch: Instant,
    spool: Spool,
    exporter: Exporter,
    config: Rc<Config>,
    watch: Watch,
    next_search: Instant,
    /// The new servers that the last search saw. One must be seen twice, so that a short-lived process gets no
    /// track.
    candidates: BTreeSet<u32>,
    /// Processes that cannot be recorded, as the user has been told.
    passed_over: BTreeSet<u32>,
}

pub struct Followed {
    pub track: Track,
    /// None for the host alone.
    server: Option<Instance>,
    /// The server's processes and their children, which may outlive it and must not be taken for a new server.
    members: Vec<u32>,
    gone_since: Option<Instant>,
}

impl Followed {
    fn is_running(&self) -> bool {
        self.server.is_some() && self.gone_since.is_none()
    }

    pub fn pids(&self) -> &[u32] {
        self.server.as_ref().map_or(&[], |server| &server.pids)
    }
}

impl Roster {
    pub fn start(config: Config, watch: Watch, spool: Spool) -> anyhow::Result<Self> {
        let (config, epoch) = (Rc::new(config), Instant::now());
        let (followed, added, exporter, candidates, passed_over) = Default::default();
        let mut roster = Self {
            followed,
            added,
            epoch,
            spool,
            exporter,
            config,
            watch,
            next_search: epoch,
            candidates,
            passed_over,
        };
        roster.search(Some(&Origin::default()));
        roster.fall_back_on_host()?;
        Ok(roster)
    }

    pub fn due(&self) -> Instant {
        self.followed
            .iter()
            .map(|followed| followed.track.buffered.recorder.due())
            .fold(self.next_search, Instant::min)
    }

    /// Does what is due.
    pub fn step(&mut self) -> anyhow::Result<()> {
        for index in 0..self.followed.len() {
            if self.followed[index].track.buffered.recorder.due() <= Instant::now() {
                self.tick(index);
            }
        }
        if self.next_search <= Instant::now() {
            self.search(None);
            let has_left = |followed: &mut Followed| {
                followed.gone_since.is_some_and(|since| since.elapsed() > LONGEST_RESTART)
                    && !followed.track.is_in_a_run()
            };
            self.close_tracks(has_left, EndReason::ServerGone);
            self.fall_back_on_host()?;
        }
        Ok(())
    }

    pub fn stop(&mut self) {
        self.close_tracks(|_| true, EndReason::ServiceStopped);
        self.write();
        self.spool.finish();
    }

    /// The page that Prometheus reads.
    pub fn scrape(&mut self) -> String {
        for followed in &mut self.followed {
            followed.track.count_thread_time();
            if let (Some(metrics), Some(_)) = (&followed.track.metrics, &followed.server) {
                metrics.set_up(followed.is_running());
            }
        }
        self.exporter.page(&self.spool)
    }

    /// One line for `systemctl status`.
    pub fn status(&self) -> String {
        let running = self.followed.iter().filter(|followed| followed.is_running());
        let status = match Vec::from_iter(running.map(|followed| followed.track.name.as_str())).join(", ") {
            none if none.is_empty() => format!("waiting for {}, and recording the host", self.watch.wanted()),
            names => format!("recording {names}"),
        };
        if self.spool.is_blocked() { status + "; the disk has no room" } else { status }
    }

    pub fn now_us(&self) -> i64 {
        self.epoch.elapsed().as_micros() as i64
    }

    pub fn tracks(&mut self) -> impl Iterator<Item = &mut Track> {
        self.followed.iter_mut().map(|followed| &mut followed.track)
    }

    /// Notices the servers that have exited.
    pub fn check_all(&mut self) {
        (0..self.followed.len()).for_each(|index| self.check_on(index));
    }

    fn tick(&mut self, index: usize) {
        let followed = &mut self.followed[index];
        followed.track.tick(&mut self.spool);
        self.check_on(index);
        let followed = &mut self.followed[index];
        if followed.gone_since.is_none()
            && followed.track.buffered.needs_replacing(followed.track.is_in_a_run())
            && let Ok(recorder) = BufferedRecorder::attach(followed.pids(), &self.config)
        {
            followed.track.switch_to(recorder, self.epoch, false);
        }
    }

    fn check_on(&mut self, index: usize) {
        let now_us = self.now_us();
        let followed = &mut self.followed[index];
        let Some(server) = followed.server.as_mut().filter(|_| followed.gone_since.is_none()) else { return };
        let host = followed.track.buffered.recorder.host();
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
    pub fn search(&mut self, urgent: Option<&Origin>) {
        self.check_all();
        let is_waiting = |roster: &Self| !roster.followed.iter().any(Followed::is_running);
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

    fn follow_restart(&mut self, index: usize, found: Instance) -> anyhow::Result<()> {
        let recorder = BufferedRecorder::attach(&found.pids, &self.config)?;
        let now_us = self.now_us();
        let followed = &mut self.followed[index];
        followed.track.switch_to(recorder, self.epoch, true);
        let text = format!("{} has restarted, as process {}", followed.track.name, found.pids[0]);
        say(&text);
        followed.track.notice(now_us, text);
        (followed.members, followed.server, followed.gone_since) = (found.pids.clone(), Some(found), None);
        Ok(())
    }

    fn follow_new(&mut self, found: Instance) -> anyhow::Result<()> {
        let running = self.followed.iter().filter(|followed| followed.is_running()).count();
        anyhow::ensure!(
            running < MOST_SERVERS,
            "{MOST_SERVERS} servers are recorded already; choose with --name or --unit"
        );
        let mut names =
            (1..).map(|n| if n == 1 { found.program.clone() } else { format!("{}-{n}", found.program) });
        let name = names.find(|name| self.followed.iter().all(|followed| followed.track.name != *name));
        let name = name.unwrap_or_default();
        let recorder = BufferedRecorder::attach(&found.pids, &self.config)?;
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
            let recorder = BufferedRecorder::attach(&[], &self.config)?;
            self.add_track(HOST_ALONE.into(), recorder, None);
            say(&self.status());
        }
        Ok(())
    }

    fn add_track(&mut self, name: String, recorder: Recorder, server: Option<Instance>) {
        let metrics = self.config.listen.map(|_| ServerMetrics::new(&self.exporter, &name));
        let track = Track::new(name.clone(), recorder, self.epoch, Rc::clone(&self.config), metrics);
        let members = server.iter().flat_map(|server| server.pids.clone()).collect();
        self.followed.push(Followed { track, server, members, gone_since: None });
        self.added.push(name);
    }

    fn close_tracks(&mut self, is_done: impl FnMut(&mut Followed) -> bool, reason: EndReason) {
        let done: Vec<_> = self.followed.extract_if(.., is_done).collect();
        if !done.is_empty() {
            self.passed_over.clear();
        }
        let ended =
            done.into_iter().flat_map(|followed| followed.track.close(reason, &mut self.spool)).collect();
        self.keep_runs(ended);
    }

    fn keep_runs(&mut self, ended: Vec<EndedRun>) {
        let verdicts: Vec<_> = ended.iter().map(|run| run.has_work && !run.was_idle(&ended)).collect();
        for (run, is_kept) in ended.into_iter().zip(verdicts) {
            if is_kept { self.spool.close(run.file, run.reason) } else { self.spool.discard(&run.file) }
        }
    }

    pub fn write(&mut self) {
        let ended = self.tracks().flat_map(|track| std::mem::take(&mut track.ended)).collect();
        self.keep_runs(ended);
        let open = self.followed.iter_mut().flat_map(|followed| followed.track.files());
        if let Some(loss) = self.spool.write(open) {
            let now_us = self.now_us();
            self.tracks().for_each(|track| track.notice(now_us, loss.clone()));
        }
    }
}
