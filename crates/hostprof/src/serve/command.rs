//! The command line of `hostprof serve`, its loop, and what it tells systemd.

use super::config::{Config, DIRECTORY_VARIABLE, parse_address, parse_interval};
use super::metrics::Scrapes;
use super::service::Service;
use super::sink::Disk;
use super::store::{Keeper, Limits};
use super::watch::Watch;
use crate::feeds::{Feeds, Scope, SocketArg};
use crate::record::{Alarm, TargetArgs, parse_label, say};
use sd_notify::NotifyState;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::rc::Rc;
use std::time::{Duration, Instant};
use tokio::signal::unix::{SignalKind, signal};

/// Record all the time, and keep each benchmark as a run of its own
#[derive(clap::Args)]
#[command(after_help = "With no target named, it records each database server that it finds.

Examples:
  sudo hostprof serve
  sudo hostprof serve --unit mysql --listen 9477")]
pub struct Args {
    /// The configuration file; options take precedence [default: /etc/hostprof/config.toml]
    #[arg(long, short, value_name = "FILE")]
    config: Option<PathBuf>,

    #[command(flatten)]
    target: TargetArgs,

    /// Where recordings are kept [default: /var/lib/hostprof]
    #[arg(long, value_name = "DIR", env = DIRECTORY_VARIABLE)]
    dir: Option<PathBuf>,

    /// Serve /metrics for Prometheus; a port alone means loopback
    #[arg(long, value_name = "[ADDRESS:]PORT", value_parser = parse_address)]
    listen: Option<SocketAddr>,

    /// The length of a window, from 100ms to 1m [default: 1s]
    #[arg(long, value_name = "TIME", value_parser = parse_interval)]
    interval: Option<Duration>,

    /// Use no eBPF, and so record no waits or stacks
    #[arg(long)]
    no_bpf: bool,

    /// A label for every recording; may be repeated
    #[arg(long, short, value_parser = parse_label, value_name = "KEY=VALUE")]
    label: Vec<(String, String)>,

    #[command(flatten)]
    socket: SocketArg,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let mut config = Config::read(self.config.as_deref())?;
        config.dir = self.dir.or(config.dir);
        config.socket = self.socket.socket.or(config.socket);
        config.listen = self.listen.or(config.listen);
        config.interval = self.interval.unwrap_or(config.interval);
        config.bpf &= !self.no_bpf;
        config.labels.extend(self.label);
        let target = match self.target {
            TargetArgs { pid: None, name: None, unit: None, cgroup: None } => TargetArgs {
                pid: None,
                name: config.name.take(),
                unit: config.unit.take(),
                cgroup: config.cgroup.take(),
            },
            named => named,
        };
        let watch = Watch::new(target)?;
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(serve(config, watch))?;
        Ok(ExitCode::SUCCESS)
    }
}

async fn serve(config: Config, watch: Watch) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // Neither a closed terminal nor a limit on file size ends the service.
    let _ignored = [signal(SignalKind::hangup())?, signal(SignalKind::from_raw(nix::libc::SIGXFSZ))?];
    let Config { max_size, keep_free, keep_history, keep_runs, .. } = config;
    let directory = std::path::absolute(config.directory())?;
    let keeper = Keeper::start(&directory, Limits { max_size, keep_free, keep_history, keep_runs })?;
    let mut scrapes = Scrapes::listen(config.listen).await?;
    let feeds = Feeds::listen(config.socket.as_deref(), Scope::Shared)?;
    let mut service = Service::start(Rc::new(config), watch, feeds, Disk::new(keeper))?;
    say(&format!("ready; recordings go to {}", directory.display()));

    let mut alarm = Alarm::new()?;
    let mut systemd = Systemd::ready(service.status());
    loop {
        tokio::select! {
            biased;
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
            () = alarm.until(service.due().min(systemd.due)) => {
                service.step()?;
                systemd.report(service.status());
            }
            reply = scrapes.next() => drop(reply.send(service.scrape())),
            (entry, origin) = service.feeds.next() => service.take(entry, origin),
        }
    }
    notify(&[NotifyState::Stopping]);
    service.feeds.finish().await.into_iter().for_each(|(entry, origin)| service.take(entry, origin));
    service.stop();
    Ok(())
}

struct Systemd {
    status: String,
    /// When the watchdog should next hear from us.
    due: Instant,
    pause: Duration,
}

impl Systemd {
    fn ready(status: String) -> Self {
        notify(&[NotifyState::Ready, NotifyState::Status(&status)]);
        let pause = sd_notify::watchdog_enabled().map_or(Duration::from_secs(3600), |limit| limit / 4);
        Self { status, due: Instant::now() + pause, pause }
    }

    fn report(&mut self, status: String) {
        if status != self.status || Instant::now() >= self.due {
            notify(&[NotifyState::Watchdog, NotifyState::Status(&status)]);
            (self.status, self.due) = (status, Instant::now() + self.pause);
        }
    }
}

/// Does nothing outside systemd.
fn notify(states: &[NotifyState]) {
    if let Err(error) = sd_notify::notify(states) {
        say(&format!("cannot notify systemd: {error}"));
    }
}
