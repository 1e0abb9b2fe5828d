//! The command line of `hostprof-feed`.

use super::link::Link;
use super::tap::Tap;
use super::{SocketArg, exit_code, load, logs, now_us, say};
use crate::user::User;
use anyhow::{Context, bail, ensure};
use clap::{Parser, Subcommand};
use hostprof_analyze::throughput::Throughput;
use hostprof_feed::{ColumnNames, Event, HostOptions};
use hostprof_recording::{Mark, Writer};
use hostprof_render::units;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigSet, Signal, kill, raise};
use nix::sys::signalfd::SignalFd;
use nix::unistd::Pid;
use std::ffi::OsString;
use std::io::{ErrorKind, IsTerminal, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

const USAGE: &str = "BENCHMARK | hostprof-feed [OPTIONS]
       hostprof-feed [OPTIONS] -- BENCHMARK...
       hostprof-feed [OPTIONS] SUBCOMMAND";
const EXAMPLES: &str = "Examples:
  sysbench oltp_read_write --report-interval=1 run | hostprof-feed
  hostprof-feed -- pgbench -P 1 -T 60
  sysbench ... | ssh dbhost hostprof-feed
  hostprof-feed poll mysql://root@localhost
  hostprof-feed mark failover
  hostprof-feed import sysbench.txt iostat.txt vmstat.txt -o old.json";

/// Give a benchmark's throughput to the running recorders. Its output passes through unchanged.
#[derive(Parser)]
#[command(name = "hostprof-feed", version, after_help = EXAMPLES, override_usage = USAGE)]
#[command(subcommand_help_heading = "Subcommands")]
pub struct Cli {
    #[command(flatten)]
    socket: SocketArg,
    /// Label the runs, such as allocator=jemalloc
    #[arg(short, long = "label", value_name = "KEY=VALUE", value_parser = crate::record::parse_label, global = true)]
    labels: Vec<(String, String)>,
    #[command(subcommand)]
    action: Option<Action>,
    /// The benchmark to run. Without one, standard input is read
    #[arg(last = true, value_name = "BENCHMARK")]
    command: Vec<OsString>,
}

#[derive(Subcommand)]
enum Action {
    /// Read a server's own counters and settings, for a load that prints nothing
    Poll(PollArgs),
    /// Name this moment, such as the end of a warm-up; --from and --to accept the name
    Mark {
        /// Any short text, such as failover
        name: String,
    },
    /// Make a recording from saved logs
    Import(ImportArgs),
}

#[derive(clap::Args)]
struct PollArgs {
    /// mysql://USER@HOST:PORT, postgres://USER@HOST:PORT/DATABASE or redis://HOST:PORT, with
    /// ?socket=PATH or ?sslmode=MODE. A password comes from the client's usual variable or file
    url: String,
    /// The time between readings
    #[arg(long, default_value = "1s", value_name = "TIME", value_parser = humantime::parse_duration)]
    interval: Duration,
    /// Stop after this long, such as 60s
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    duration: Option<Duration>,
    /// Record the version and settings only, beside a benchmark's own feed
    #[arg(long)]
    settings_only: bool,
    /// On MySQL and MariaDB, count COMMIT statements and not queries
    #[arg(long)]
    transactions: bool,
}

#[derive(clap::Args)]
struct ImportArgs {
    /// Benchmark logs or CSV files, and any logs of iostat, vmstat, sar, sadf or mpstat; - is standard input
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<PathBuf>,
    /// The recording to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The logs are of load generators that started at the same moment: add them up
    #[arg(long)]
    together: bool,
    /// The CSV column that holds the time, by its name in the header
    #[arg(long, value_name = "NAME")]
    time_column: Option<String>,
    /// The CSV column that holds the throughput; a rate per second, unless its name says otherwise
    #[arg(long, value_name = "NAME")]
    throughput_column: Option<String>,
    /// The CSV column that holds the mean latency; its name or its cells must give the unit
    #[arg(long, value_name = "NAME")]
    latency_column: Option<String>,
    /// The CSV column that holds the errors; a count, unless its name has a unit such as /s
    #[arg(long, value_name = "NAME")]
    errors_column: Option<String>,
    /// The CSV column that holds the number of clients
    #[arg(long, value_name = "NAME")]
    threads_column: Option<String>,
    /// The time between the reports of host logs that have no timestamps, such as 5s
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    host_interval: Option<Duration>,
    /// How many seconds before the benchmark the host logs began; negative if they began after it
    #[arg(long, value_name = "SECONDS", allow_hyphen_values = true, value_parser = parse_lead)]
    host_lead: Option<f64>,
    /// The host's number of CPUs, which the logs of vmstat and sadf -d do not give
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..100_000))]
    cpus: Option<u32>,
    /// A device in the host logs that holds the database; by default, every busy disk
    #[arg(long = "device", value_name = "NAME")]
    devices: Vec<String>,
    /// Overwrite FILE
    #[arg(short, long)]
    force: bool,
}

fn parse_lead(text: &str) -> anyhow::Result<f64> {
    let (sign, amount) = text.strip_prefix('-').map_or((1.0, text), |amount| (-1.0, amount));
    let seconds = amount.parse().ok().filter(|seconds| (0.0..1e9).contains(seconds));
    Ok(sign * seconds.map_or_else(|| humantime::parse_duration(amount).map(|it| it.as_secs_f64()), Ok)?)
}

impl Cli {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let mut link = Link::new(self.socket.socket);
        link.labels = self.labels.into_iter().collect();
        match self.action {
            Some(Action::Poll(PollArgs { url, interval, duration, settings_only, transactions })) => {
                ensure!(interval >= Duration::from_millis(100), "--interval is 100ms at the least");
                let options = hostprof_poll::Options { interval, duration, settings_only, transactions };
                link.poll(&hostprof_poll::Address::parse(&url)?, &options)?;
            }
            Some(Action::Import(arguments)) => arguments.run(link)?,
            Some(Action::Mark { name }) => {
                ensure!(!name.trim().is_empty(), "a mark needs a name");
                link.send(vec![Event::Mark(Mark { at_us: now_us(), name })]);
                link.close();
            }
            None if self.command.is_empty() => read_pipe(link)?,
            None => return run_command(&self.command, link),
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn read_pipe(link: Link) -> anyhow::Result<()> {
    ensure!(!std::io::stdin().is_terminal(), "pipe a benchmark into it, or name one after --\n\n{EXAMPLES}");
    let stdin = nix::sys::stat::fstat(std::io::stdin())?;
    if stdin.st_mode & nix::sys::stat::SFlag::S_IFMT.bits() == nix::sys::stat::SFlag::S_IFREG.bits() {
        link.say("standard input is a file, whose reports are past; for a saved log, use import");
    }
    // Ctrl-C reaches the benchmark too, and what it prints as it ends must still get through.
    SigSet::from(Signal::SIGINT).thread_block()?;
    Tap::on_stdin(link)?.run_to_end_of_input();
    Ok(())
}

fn run_command(words: &[OsString], link: Link) -> anyhow::Result<ExitCode> {
    use Signal::*;
    let mut command = std::process::Command::new(&words[0]);
    let tap = Tap::on_command(command.args(&words[1..]), &load::as_text(words), link)?;
    let mut child = command.spawn().with_context(|| format!("cannot run {}", load::shown(&words[0])))?;
    drop(command);

    // Blocked only now, or the command would inherit the mask.
    let forwarded = SigSet::from_iter([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM]);
    forwarded.thread_block()?;
    let (signals, pid) = (SignalFd::new(&forwarded)?, Pid::from_raw(child.id() as i32));
    std::thread::spawn(move || {
        while let Ok(Some(received)) = signals.read_signal() {
            let signal = Signal::try_from(received.ssi_signo as i32).ok();
            // A key on the terminal has signalled the command already.
            if received.ssi_code != nix::libc::SI_KERNEL || !matches!(signal, Some(SIGINT | SIGQUIT)) {
                let _ = kill(pid, signal);
            }
        }
    });
    let status = tap.run_until(|| load::peek_status(pid));
    let _ = child.try_wait();

    // A shell ends its loop only if we die of the signal as the command did.
    if let Some(signal) = status.signal().and_then(|signal| Signal::try_from(signal).ok()) {
        setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
        SigSet::from(signal).thread_unblock()?;
        raise(signal)?;
    }
    Ok(ExitCode::from(exit_code(status)))
}

impl ImportArgs {
    fn run(self, link: Link) -> anyhow::Result<()> {
        let name = self.output.display();
        crate::overwrite::ensure_not_an_input(&self.output, &self.logs)?;
        crate::overwrite::ensure_not_redirected_to(&self.output)?;
        let columns = ColumnNames {
            time: self.time_column,
            throughput: self.throughput_column,
            latency: self.latency_column,
            errors: self.errors_column,
            threads: self.threads_column,
        };
        let interval_s = self.host_interval.map(|interval| interval.as_secs_f64());
        ensure!(interval_s.is_none_or(|seconds| seconds >= 0.1), "--host-interval is 100ms at the least");
        let host = HostOptions { interval_s, lead_s: self.host_lead, cpus: self.cpus, devices: self.devices };
        let mut imported = logs::import(&self.logs, self.together, columns, host)?;
        imported.header().labels = link.labels;

        let user = User::invoking()?;
        let file = match if self.force { user.create(&self.output) } else { user.create_new(&self.output) } {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                bail!("{name} exists; --force overwrites it")
            }
            other => other.with_context(|| format!("cannot create {name}"))?,
        };
        let written = Writer::new(file, imported.header()).and_then(|mut writer| {
            let mut entries = imported.entries();
            let batches = std::iter::repeat_with(|| Vec::from_iter(entries.by_ref().take(1024)));
            batches.take_while(|batch| !batch.is_empty()).try_for_each(|batch| writer.append(&batch))
        });
        written.with_context(|| format!("cannot write {name}"))?;

        let stand_in = imported.stand_in.take();
        let recording = imported.recording();
        let throughput = Throughput::of(&recording);
        let assumed = recording.notices.iter().map(|notice| notice.text.clone());
        let left_out = throughput.warnings.iter().map(hostprof_render::words::feed_warning);
        assumed.chain(stand_in).chain(left_out).for_each(|warning| say("hostprof-feed", &warning));
        let mut stdout = std::io::stdout().lock();
        for run in &throughput.runs {
            let extent = match run.summary_only {
                true => "from its summary".into(),
                false => format!(
                    "{} over {}",
                    units::counted(run.windows.len() as _, "window"),
                    units::duration(run.seconds())
                ),
            };
            let mut line = format!("{}: {:.2} {}/s, {extent}", run.name(), run.mean(), run.unit);
            if run.staggered_s > 0.0 {
                line += &format!(
                    ", without {} in which generators came or went",
                    units::duration(run.staggered_s)
                );
            }
            line.extend(run.failure.as_ref().map(|failure| format!("; it broke off: {failure}")));
            let _ = writeln!(stdout, "{}", super::printable(&line, 500));
        }
        Ok(())
    }
}
