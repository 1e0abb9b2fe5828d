//! The options of every command that runs a recorder.

use super::{Parties, Plan, say};
use hostprof_recorder::Probes;
use hostprof_recording::redact;
use std::time::Duration;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(10);
const LONGEST_INTERVAL: Duration = Duration::from_secs(3600);

#[derive(clap::Args, Clone, Debug)]
pub struct RecorderArgs {
    /// The length of a window, from 10ms to 1h
    #[arg(long, default_value = "1s", value_parser = parse_interval, value_name = "TIME")]
    pub interval: Duration,

    /// Use no eBPF, and so record no waits or stacks
    #[arg(long)]
    no_bpf: bool,

    /// Do not read the server's statements, of which only the shape, with no literal, is ever stored
    #[arg(long)]
    no_statements: bool,
}

impl RecorderArgs {
    pub fn plan(&self, parties: Parties) -> Plan {
        Plan { parties, interval: self.interval, probes: self.probes() }
    }

    pub fn probes(&self) -> Probes {
        Probes { bpf: !self.no_bpf, statements: !self.no_statements }
    }
}

fn parse_interval(text: &str) -> Result<Duration, String> {
    let interval = hostprof_recorder::parse_duration(text)?;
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
