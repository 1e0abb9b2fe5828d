//! The options that several commands share.

use anyhow::Context;
use clap::builder::NonEmptyStringValueParser;
use hostprof_recorder::feeds::SOCKET_VARIABLE;
use hostprof_recorder::{Login, Parties, Plan, Probes, Target, capture, parse_duration, say};
use hostprof_recording::redact;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(10);
const LONGEST_INTERVAL: Duration = Duration::from_secs(3600);

#[derive(clap::Args, Clone, Debug, Default)]
#[group(multiple = false)]
pub struct TargetArgs {
    /// The processes to record, with their children, as in --pid $(pidof postgres)
    #[arg(long, short, num_args = 0.., value_name = "PID")]
    pid: Option<Vec<String>>,

    /// Record the program of this name, such as mariadbd
    #[arg(long, value_name = "PROGRAM", value_parser = NonEmptyStringValueParser::new())]
    name: Option<String>,

    /// Record the processes of this systemd unit, such as mysql
    #[arg(long, value_name = "UNIT", value_parser = NonEmptyStringValueParser::new())]
    unit: Option<String>,

    /// Record the processes in this cgroup and below it, such as /system.slice/docker-ID.scope
    #[arg(long, value_name = "PATH", value_parser = NonEmptyStringValueParser::new())]
    cgroup: Option<String>,
}

impl TargetArgs {
    pub fn into_target(self) -> Target {
        let by_name = self.name.map(Target::Program).or(self.unit.map(Target::Unit));
        self.pid.map(Target::Pids).or(by_name).or(self.cgroup.map(Target::Cgroup)).unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct SocketArg {
    /// The socket between feeds and the recorder, or a directory of one socket for each recorder
    /// [default: /run/hostprof, or /tmp/hostprof-UID for a recorder without root]
    #[arg(long, value_name = "PATH", env = SOCKET_VARIABLE, global = true)]
    pub socket: Option<PathBuf>,
}

impl SocketArg {
    /// A command line that adds throughput to a recorder on this socket.
    pub fn how_to_feed(&self) -> String {
        let path = self.socket.as_ref().map(|path| std::path::absolute(path).unwrap_or(path.clone()));
        let socket = path.map(|path| format!(" --socket {}", path.display()));
        format!("sysbench --report-interval=1 ... run 2>&1 | hostprof-feed{}", socket.unwrap_or_default())
    }
}

#[derive(clap::Args, Clone, Debug)]
pub struct RecorderArgs {
    /// The length of a window, from 10ms to 1h
    #[arg(long, default_value = "1s", value_parser = parse_interval, value_name = "TIME")]
    pub interval: Duration,

    /// Use no eBPF, and so record no waits or stacks
    #[arg(long)]
    no_bpf: bool,

    /// Do not record the shapes of the server's statements. Their literals are never stored
    #[arg(long)]
    no_statements: bool,

    /// Do not use the processor's counters, such as those of cycles and TLB misses
    #[arg(long)]
    no_counters: bool,

    /// Trace every wait, even where that slows the target by over 1%
    #[arg(long)]
    exact: bool,

    /// Sample each running thread's stack this many times a second, from 1 to 5000 [default: a rate that adapts
    /// to the target's CPU time]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=5000), value_name = "HZ")]
    frequency: Option<u32>,
}

impl RecorderArgs {
    pub fn plan(&self, parties: Parties) -> Plan {
        Plan { parties, interval: self.interval, probes: self.probes() }
    }

    /// For a recording of `load` alone, to a new file.
    pub fn options(
        &self,
        load: Vec<OsString>,
        server: &ServerArgs,
        socket: &SocketArg,
    ) -> anyhow::Result<capture::Options> {
        Ok(capture::Options {
            targets: Vec::new(),
            load,
            surroundings: Default::default(),
            labels: Default::default(),
            interval: self.interval,
            duration: None,
            probes: self.probes(),
            login: server.login()?.unwrap_or_default(),
            socket: socket.socket.clone(),
            output: None,
            overwrite: false,
            is_quiet: false,
        })
    }

    fn probes(&self) -> Probes {
        Probes {
            bpf: !self.no_bpf,
            statements: !self.no_statements,
            counters: !self.no_counters,
            exact: self.exact,
            frequency: self.frequency,
        }
    }
}

#[derive(clap::Args, Clone, Debug, Default)]
pub struct ServerArgs {
    /// Log in to the target to read its counters, settings and indexes, with a URL such as mysql://USER@ or
    /// postgres://USER@/DATABASE. Without it, `record` and `ab` use the benchmark's own login
    #[arg(long, value_name = "URL")]
    server: Option<String>,

    /// Do not log in to the target
    #[arg(long, conflicts_with = "server")]
    no_server: bool,
}

impl ServerArgs {
    /// None if neither is given. The URL is parsed here, since clap would print one that it refuses.
    pub fn login(&self) -> anyhow::Result<Option<Login>> {
        let by_url = self.server.as_deref().map(|url| Login::at(url).context("--server")).transpose()?;
        Ok(by_url.or(self.no_server.then_some(Login::Off)))
    }
}

fn parse_interval(text: &str) -> Result<Duration, String> {
    let interval = parse_duration(text)?;
    let is_allowed = (SHORTEST_INTERVAL..=LONGEST_INTERVAL).contains(&interval);
    is_allowed.then_some(interval).ok_or_else(|| "give a time from 10ms to 1h".into())
}

pub fn parse_label(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((key, value)) if !key.trim().is_empty() => {
            let (key, kept) = redact::label(key.trim(), value.trim());
            if kept != value.trim() {
                say(&format!(
                    "the label {key} is stored as {kept}, since its value may hold a secret; \
                     a key such as build, variant or note keeps any plain words"
                ));
            }
            Ok((key, kept))
        }
        _ => Err("write it as KEY=VALUE, such as threads=64".into()),
    }
}
