//! One recording into one file, from its start to whichever end comes first.

use crate::event_loop::{EventLoop, Handler, Step};
use crate::feeds::{Feeds, Load, Origin, Scope, Surroundings, as_text, timed_out};
use crate::file::RecordingFile;
use crate::recorder::{Plan, Probes, Recorder};
use crate::server::Login;
use crate::stderr::{say, say_what_is_missing};
use crate::target::name_servers;
use crate::terminate::{terminate, wait_for};
use hostprof_collect::sched::Parties;
use hostprof_recording::{End, EndReason, Entry, Header, Readings, redact};
use nix::sys::signal::Signal;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

#[derive(Clone)]
pub struct Options {
    /// With none, the load is the target, or else the host alone.
    pub targets: Vec<u32>,
    /// The benchmark's command line. It may be empty.
    pub load: Vec<OsString>,
    pub surroundings: Surroundings,
    pub labels: BTreeMap<String, String>,
    pub interval: Duration,
    pub duration: Option<Duration>,
    pub probes: Probes,
    pub login: Login,
    pub socket: Option<PathBuf>,
    /// With none, the file gets a new name in the current directory.
    pub output: Option<PathBuf>,
    pub overwrite: bool,
    /// Says nothing at the start, as for all but the first of many recordings.
    pub is_quiet: bool,
}

/// How things stand after a tick.
pub struct Progress<'a> {
    pub elapsed: Duration,
    /// Work per second, and its unit.
    pub rate: Option<(f64, String)>,
    pub readings: &'a Readings,
    pub bytes: u64,
}

pub struct Outcome {
    pub path: PathBuf,
    /// The load's status, if it failed by itself.
    pub failure: Option<ExitStatus>,
}

pub async fn record(options: &Options, on_progress: impl FnMut(Progress)) -> anyhow::Result<Outcome> {
    let (mut capture, mut events) = Capture::start(options, on_progress)?;
    let reason = events.run(&mut capture).await?;
    capture.finish(events, reason).await
}

/// The [`Handler`] that [`record`] runs. An experiment wraps it, to take ticks at moments of its own.
pub struct Capture<'a, F> {
    options: &'a Options,
    recorder: Recorder,
    file: RecordingFile,
    load: Option<Load>,
    /// What is being recorded, for messages.
    subject: String,
    deadline: Option<Instant>,
    /// The one that ended the recording.
    signal: Option<Signal>,
    on_progress: F,
}

impl<'a, F> Capture<'a, F> {
    pub fn start(options: &'a Options, on_progress: F) -> anyhow::Result<(Self, EventLoop)> {
        RecordingFile::check(options.output.as_deref(), options.overwrite)?;
        let Options { targets, interval, probes, surroundings, .. } = options;
        let has_load = !options.load.is_empty();
        let scope = Scope::Personal { targets: targets.clone(), has_load };
        let mut events = EventLoop::new(options.socket.as_deref(), scope, &[])?;
        let feeds = &mut events.feeds;
        let mut load = has_load.then(|| feeds.launch(&options.load, surroundings, targets)).transpose()?;
        let load_pid = Vec::from_iter(load.as_ref().map(Load::pid));
        let parties = match targets.is_empty() {
            false => Parties { targets: targets.clone(), clients: load_pid },
            true => Parties { targets: load_pid, clients: Vec::new() },
        };
        let mut recorder = Recorder::attach(&Plan { parties, interval: *interval, probes: *probes })?;
        if targets.is_empty() {
            recorder.host().expect_exec();
        }
        let first_entries = recorder.start();
        feeds.set_start(recorder.started());
        let header = header(options, recorder.header());
        let mut file = RecordingFile::create(options.output.as_deref(), options.overwrite, &header)?;
        let subject = header.target.clone().unwrap_or("the host alone".into());
        if !options.is_quiet {
            say(&format!("recording {subject} to {}", file.path.display()));
            if header.target.is_none() {
                say(&name_servers());
            }
            say_what_is_missing(&first_entries);
        }
        load.iter_mut().for_each(Load::release);
        let command = load.as_ref().map(|load| (load.pid(), as_text(&options.load)));
        recorder.watch_server(&options.login, targets, command);
        file.write(first_entries);
        let deadline = options.duration.map(|duration| recorder.started() + duration);
        Ok((Self { options, recorder, file, load, subject, deadline, signal: None, on_progress }, events))
    }

    /// Closes the file, and waits for the load or ends it.
    pub async fn finish(mut self, mut events: EventLoop, mut reason: EndReason) -> anyhow::Result<Outcome> {
        // A benchmark notices within a tick that its server has died, and in a pipe it even succeeds.
        if reason != EndReason::Interrupted && self.has_lost_target() {
            reason = EndReason::TargetExited;
        }

        let Self { options, mut recorder, mut file, mut load, subject, deadline, signal, .. } = self;
        file.write(recorder.flush());
        file.write(recorder.leave_server());
        let late = events.feeds.finish().await.into_iter().map(|(entry, _)| entry);
        file.write(late.chain([Entry::End(End { reason })]).collect());
        drop(recorder);
        if reason == EndReason::TargetExited {
            say(&format!("{subject} has exited, so the recording ends here"));
        }
        let mut failure = None;
        if let Some(load) = &mut load {
            let ended = match signal {
                Some(signal) => Err(signal),
                None => wait_for(load, deadline, events.next_signal()).await,
            };
            match ended {
                Ok(status) => {
                    failure = Some(status).filter(|it| end_reason(options, *it) == EndReason::CommandFailed)
                }
                Err(signal) => terminate(load, signal, events.next_signal()).await,
            }
        }
        Ok(Outcome { path: file.close()?, failure })
    }

    pub fn recorder(&mut self) -> &mut Recorder {
        &mut self.recorder
    }

    /// Records the host's and the target's settings as they are now.
    pub fn note_settings(&mut self) {
        let at_us = self.recorder.started().elapsed().as_micros() as u64;
        self.recorder.host().finish(at_us).into_iter().for_each(|entry| self.file.queue(entry));
    }

    /// Has `finish` end the load with this signal, unless another has come.
    pub fn end_load_with(&mut self, signal: Signal) {
        self.signal.get_or_insert(signal);
    }

    fn has_lost_target(&mut self) -> bool {
        !self.options.targets.is_empty() && !self.recorder.host().target_lives()
    }

    /// The deadline, once it is so near that a tick before it would leave only a sliver of a window.
    fn near_deadline(&self) -> Option<Instant> {
        self.deadline.filter(|deadline| *deadline < self.recorder.due() + self.options.interval / 10)
    }
}

impl<F: FnMut(Progress)> Handler for Capture<'_, F> {
    type Request = ExitStatus;
    type End = EndReason;

    fn due(&self) -> Instant {
        self.near_deadline().unwrap_or(self.recorder.due())
    }

    fn on_due(&mut self, feeds: &mut Feeds) -> Step<EndReason> {
        if self.near_deadline().is_some() {
            return Ok(Some(EndReason::DurationPassed));
        } else if self.has_lost_target() {
            return Ok(Some(EndReason::TargetExited));
        } else if !self.file.write(self.recorder.tick()) {
            return Ok(Some(EndReason::CannotWrite));
        }
        let (elapsed, readings) = (self.recorder.started().elapsed(), self.recorder.readings());
        (self.on_progress)(Progress { elapsed, rate: feeds.rate(), readings, bytes: self.file.bytes() });
        Ok(None)
    }

    fn on_signal(&mut self, signal: Signal) -> Step<EndReason> {
        self.signal = Some(signal);
        Ok(Some(EndReason::Interrupted))
    }

    fn on_entry(&mut self, entry: Entry, _: Origin, _: &mut Feeds) -> Step<EndReason> {
        self.recorder.observe(&entry);
        self.file.queue(entry);
        Ok(None)
    }

    async fn request(&mut self) -> ExitStatus {
        match &mut self.load {
            Some(load) => load.wait().await,
            None => std::future::pending().await,
        }
    }

    fn on_request(&mut self, status: ExitStatus) -> Step<EndReason> {
        Ok(Some(end_reason(self.options, status)))
    }
}

fn end_reason(options: &Options, status: ExitStatus) -> EndReason {
    match status.success() {
        true => EndReason::CommandEnded,
        false if timed_out(&as_text(&options.load), status) => EndReason::DurationPassed,
        false => EndReason::CommandFailed,
    }
}

fn header(options: &Options, header: Header) -> Header {
    let words: Vec<_> = options.load.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    // Until it is released, the load is a shell, so its process does not give its name.
    let program = program_in(&words).filter(|_| options.targets.is_empty());
    Header {
        target: program.map(String::from).or(header.target.clone()),
        labels: options.labels.clone(),
        command: redact::command(&words),
        ..header
    }
}

/// The name of the program that a command runs, past the wrappers that set it up.
fn program_in(words: &[String]) -> Option<&str> {
    const WRAPPERS: [&str; 8] = ["env", "taskset", "numactl", "nice", "ionice", "chrt", "timeout", "setarch"];
    let is_setting = |word: &&String| {
        word.contains('=') || word.starts_with(|first: char| first == '-' || first.is_ascii_digit())
    };
    let mut names =
        words.iter().filter(|word| !is_setting(word)).chain(words).filter_map(|path| path.rsplit('/').next());
    names.find(|name| !WRAPPERS.contains(name))
}
