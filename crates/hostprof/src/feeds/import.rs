//! `hostprof-feed import`.

use crate::overwrite::{ensure_not_an_input, ensure_not_redirected_to};
use anyhow::{Context, bail, ensure};
use hostprof_analyze::throughput::Throughput;
use hostprof_feed::{ColumnNames, HostOptions, Import};
use hostprof_recorder::{User, parse_duration, parse_seconds, say_as};
use hostprof_recording::{Writer, input, printable};
use hostprof_render::units;
use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(clap::Args)]
pub struct ImportArgs {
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
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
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
    let lead = parse_seconds(amount).filter(|lead| lead.as_secs() < 1_000_000_000);
    Ok(sign * lead.context("give seconds, or a time such as 90s or -2m")?.as_secs_f64())
}

impl ImportArgs {
    pub fn run(self, labels: BTreeMap<String, String>) -> anyhow::Result<()> {
        let name = self.output.display();
        ensure_not_an_input(&self.output, &self.logs)?;
        ensure_not_redirected_to(&self.output)?;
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
        let mut import = Import::default();
        (import.together, import.columns, import.host) = (self.together, columns, Some(host));
        for path in &self.logs {
            let name =
                if path == Path::new("-") { "standard input".into() } else { path.display().to_string() };
            import.read(&name, input::open(path).with_context(|| format!("cannot read {name}"))?)?;
        }
        let mut imported = import.finish_with_host()?;
        imported.header().labels = labels;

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
        assumed.chain(stand_in).chain(left_out).for_each(|warning| say_as("hostprof-feed", &warning));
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
            let _ = writeln!(stdout, "{}", printable(&line));
        }
        Ok(())
    }
}
