//! `hostprof record`: one recording, from its start to whichever end comes first.

use super::ending::terminate;
use super::output::Output;
use super::status::StatusLine;
use super::target::name_servers;
use super::{
    Alarm, Parties, Recorder, RecorderArgs, TargetArgs, parse_duration, parse_label, say, say_what_is_missing,
};
use crate::feeds::{Feeds, Load, Scope, SocketArg, exit_code};
use crate::present;
use hostprof_recording::{EndReason, Header, redact};
use nix::sys::signal::Signal;
use std::ffi::OsString;
use std::io::{Write, stderr};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};
use std::time::{Duration, Instant};
use tokio::signal::unix::{self, SignalKind};

/// Record a process, the host around it and a benchmark's throughput
#[derive(clap::Args)]
#[command(after_help = "Examples:
  sudo hostprof record --pid $(pidof mariadbd) -o before.json -- \\
      sysbench ... --report-interval=1 run
  sudo hostprof record --pid $(pidof postgres) --duration 60s
  sudo hostprof record -- db_bench --benchmarks=fillrandom --stats_interval_seconds=1")]
pub struct Args {
    #[command(flatten)]
    target: TargetArgs,

    /// The file to write [default: hostprof-DATE-TIME.json]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Overwrite the file if it exists
    #[arg(long, short)]
    force: bool,

    /// End the recording, and the command, after this long
    #[arg(long, short, value_parser = parse_duration, value_name = "TIME")]
    duration: Option<Duration>,

    /// A label for `hostprof table`; may be repeated
    #[arg(long, short, value_parser = parse_label, value_name = "KEY=VALUE")]
    label: Vec<(String, String)>,

    /// Print no summary at the end
    #[arg(long, short)]
    quiet: bool,

    #[command(flatten)]
    recorder: RecorderArgs,

    #[command(flatten)]
    socket: SocketArg,

    /// The benchmark, whose end ends the recording. With no other target, it is the target
    #[arg(last = true)]
    command: Vec<OsString>,
}

enum Ending {
    Command(ExitStatus),
    Duration,
    Signal(Signal),
    TargetExited,
    CannotWrite,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(self.record())
    }

    async fn record(self) -> anyhow::Result<ExitCode> {
        let pids = self.target.pids()?;
        Output::check(self.output.as_deref(), self.force)?;
        let (mut signals, mut alarm) = (Signals::new()?, Alarm::new()?);
        let scope = Scope::Personal { targets: pids.clone(), has_load: !self.command.is_empty() };
        let mut feeds = Feeds::listen(self.socket.socket.as_deref(), scope)?;
        let mut load = (!self.command.is_empty()).then(|| feeds.launch(&self.command, &pids)).transpose()?;
        let command = Vec::from_iter(load.as_ref().map(Load::pid));
        let has_own_target = !pids.is_empty();
        let parties = match has_own_target {
            true => Parties { targets: pids, clients: command },
            false => Parties { targets: command, clients: Vec::new() },
        };
        let mut recorder = Recorder::attach(&self.recorder.plan(parties))?;
        if !has_own_target {
            recorder.host().expect_exec();
        }
        let first_entries = recorder.start();
        feeds.set_start(recorder.started());
        let header = self.header(recorder.header(), has_own_target);
        let mut output = Output::create(self.output.as_deref(), self.force, &header)?;
        let subject = header.target.as_deref().unwrap_or("the host alone");
        say(&format!("recording {subject} to {}", output.path.display()));
        if header.target.is_none() {
            say(&name_servers());
        }
        say_what_is_missing(&first_entries);
        load.iter_mut().for_each(Load::release);
        output.write(first_entries);

        let end = self.duration.map(|duration| recorder.started() + duration);
        let mut status = StatusLine::new(load.is_some());
        let mut ending = loop {
            // The last tick takes in what would be a sliver of one.
            let last = end.filter(|end| *end < recorder.due() + self.recorder.interval / 10);
            tokio::select! {
                biased;
                signal = signals.next() => break Ending::Signal(signal),
                () = alarm.until(last.unwrap_or(recorder.due())) => {
                    if last.is_some() {
                        break Ending::Duration;
                    } else if has_own_target && !recorder.host().target_lives() {
                        break Ending::TargetExited;
                    } else if !output.write(recorder.tick()) {
                        break Ending::CannotWrite;
                    }
                    status.show(recorder.started().elapsed(), feeds.rate(), recorder.readings(), output.bytes());
                }
                Some(status) = async { Some(load.as_mut()?.wait().await) } => break Ending::Command(status),
                (entry, _) = feeds.next() => {
                    recorder.observe(&entry);
                    output.queue(entry);
                }
            }
        };

        // A benchmark notices within a tick that its server has died, and in a pipe it even succeeds.
        if has_own_target && !matches!(ending, Ending::Signal(_)) && !recorder.host().target_lives() {
            ending = Ending::TargetExited;
        }
        let mut last_entries = recorder.finish(ending.reason());
        let end_entry = last_entries.pop();
        output.write(last_entries);
        output.write(feeds.finish().await.into_iter().map(|(entry, _)| entry).chain(end_entry).collect());
        drop(recorder);
        if matches!(ending, Ending::TargetExited) {
            say(&format!("{subject} has exited, so the recording ends here"));
        }
        let failure = match &mut load {
            Some(load) => ending.settle(load, &mut signals, end).await,
            None => None,
        };
        let path = output.path.clone();
        output.close()?;
        say(&format!("wrote {}", path.display()));
        if !self.quiet
            && let Err(error) = print_summary(&path, &feeds.how_to_feed(), load.is_some())
        {
            say(&format!("there is no summary: {error:#}"));
        }
        Ok(failure.map_or(ExitCode::SUCCESS, |status| {
            say(&format!("the command failed ({status})"));
            ExitCode::from(exit_code(status))
        }))
    }

    fn header(&self, header: Header, has_own_target: bool) -> Header {
        let words: Vec<_> = self.command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        // Until it is released, the command is a shell.
        let program = program_in(&words).filter(|_| !has_own_target);
        Header {
            target: program.map(String::from).or(header.target.clone()),
            labels: self.label.iter().cloned().collect(),
            command: redact::command(&words),
            ..header
        }
    }
}

/// A benchmark's standard output is often saved and parsed, so beside one the summary goes to stderr.
fn print_summary(path: &Path, how_to_feed: &str, has_load: bool) -> anyhow::Result<()> {
    let page = present::summary(path, how_to_feed)?;
    if !has_load {
        return present::write_output(None, page.for_terminal(present::terminal()).as_bytes(), &[]);
    }
    Ok(stderr().write_all(page.for_terminal(present::terminal_of(stderr())).as_bytes())?)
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

impl Ending {
    fn reason(&self) -> EndReason {
        match self {
            Self::Command(status) if status.success() => EndReason::CommandEnded,
            Self::Command(_) => EndReason::CommandFailed,
            Self::Duration => EndReason::DurationPassed,
            Self::Signal(_) => EndReason::Interrupted,
            Self::TargetExited => EndReason::TargetExited,
            Self::CannotWrite => EndReason::CannotWrite,
        }
    }

    /// Waits for the command, which is ended only if the user asked for an end, by a signal or by
    /// `deadline`. Gives its status if it failed by itself.
    async fn settle(
        &self,
        load: &mut Load,
        signals: &mut Signals,
        deadline: Option<Instant>,
    ) -> Option<ExitStatus> {
        let signal = match self {
            Self::Signal(signal) => *signal,
            _ => {
                let late = tokio::time::sleep_until(deadline.unwrap_or_else(Instant::now).into());
                let slow = async {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                    say("waiting for the command to end; Ctrl-C ends it");
                    std::future::pending().await
                };
                tokio::select! {
                    biased;
                    status = load.wait() => return Some(status).filter(|status| !status.success()),
                    () = late, if deadline.is_some() => Signal::SIGTERM,
                    signal = signals.next() => signal,
                    never = slow => never,
                }
            }
        };
        terminate(load, signal, signals.next()).await;
        None
    }
}

struct Signals(Vec<(Signal, unix::Signal)>);

impl Signals {
    fn new() -> std::io::Result<Self> {
        // Under nohup, a hang-up is to stay ignored.
        let ignored =
            procfs::process::Process::myself().and_then(|own| own.status()).map_or(0, |own| own.sigign);
        let hang_up = (ignored & 1 << (Signal::SIGHUP as u32 - 1) == 0).then_some(Signal::SIGHUP);
        let listen = |signal| Ok((signal, unix::signal(SignalKind::from_raw(signal as i32))?));
        // A file size limit is then an error like a full disk, and not the end of the process.
        drop(listen(Signal::SIGXFSZ)?);
        [Signal::SIGINT, Signal::SIGTERM]
            .into_iter()
            .chain(hang_up)
            .map(listen)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    async fn next(&mut self) -> Signal {
        std::future::poll_fn(|context| {
            let mut streams = self.0.iter_mut();
            let arrived =
                streams.find_map(|(signal, stream)| stream.poll_recv(context).is_ready().then_some(*signal));
            arrived.map_or(std::task::Poll::Pending, std::task::Poll::Ready)
        })
        .await
    }
}
