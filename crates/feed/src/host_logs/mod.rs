//! The saved output of iostat, vmstat, sar, sadf and mpstat, as the ticks of a recording.
//!
//! A [`Reader`] makes a log of tables of reports. `placing` finds where in each log the benchmark ran,
//! and `ticks` cuts those parts out.

mod columns;
mod disks;
mod interval;
mod json;
mod line_up;
mod log;
mod options;
mod placing;
mod text;
mod ticks;

use anyhow::{bail, ensure};
use hostprof_recording::{Collector, Entry, Settings, Status};
pub use line_up::Period;
pub use log::Log;
pub use options::HostOptions;

/// A host log shows itself early, so a long benchmark log is not searched.
const LINES_SEARCHED: u64 = 300;

#[derive(Default)]
pub struct Reader {
    log: Log,
    text: text::TextReader,
    json: json::JsonReader,
    has_taken_lines: bool,
}

impl Reader {
    /// Says whether the line is a part of a host log.
    pub fn line(&mut self, number: u64, line: &str) -> bool {
        if number > LINES_SEARCHED && !self.has_taken_lines {
            return false;
        }
        let uncoloured = line.contains('\x1b').then(|| anstream::adapter::strip_str(line).to_string());
        let line = uncoloured.as_deref().unwrap_or(line);
        let is_taken = self.json.line(line, &mut self.log) || self.text.line(line, &mut self.log);
        self.has_taken_lines |= is_taken;
        is_taken
    }

    /// None if it was no host log.
    pub fn finish(mut self, name: &str) -> anyhow::Result<Option<Log>> {
        self.text.finish(&mut self.log);
        self.log.close();
        let Log { tool, tables, .. } = &self.log;
        ensure!(
            tool.is_empty() || !tables.is_empty(),
            "{name} is the output of {tool}, and holds no interval report that hostprof reads; \
             a first report covers the time since boot, so give {tool} an interval"
        );
        Ok((!tool.is_empty()).then(|| Log { name: name.into(), ..self.log }))
    }
}

/// What host logs add to a recording.
pub struct HostRecording {
    pub entries: Vec<Entry>,
    pub interval_s: f64,
    /// How each log was lined up.
    pub accounts: Vec<String>,
    /// What stands in for the target.
    pub stand_in: String,
}

/// Neither `logs` nor `periods` is empty.
pub fn record(logs: Vec<Log>, periods: &[Period], options: &HostOptions) -> anyhow::Result<HostRecording> {
    let named = Vec::from_iter(logs.iter().filter(|log| log.host.is_some()));
    if let Some([one, other]) = named.array_windows().find(|[one, other]| one.host != other.host) {
        bail!("{} and {} are of two hosts; give only those of the database's host", one.name, other.name);
    }
    let kernel = logs.iter().find_map(|log| Some(("kernel.release".into(), log.kernel.clone()?)));
    let logs = placing::place(logs, periods, options)?;
    let ticks = ticks::Ticks::new(&logs, options)?;
    let account = |placed: &placing::PlacedLog| match ticks.uses(placed) {
        true => placed.account(periods),
        false => format!("{} is not used, since another log holds the same figures", placed.log.name),
    };
    let (accounts, interval_s) = (Vec::from_iter(logs.iter().map(account)), ticks.interval_s());
    let disks = if ticks.devices.is_empty() {
        String::new()
    } else {
        format!(", and all the I/O on {},", ticks.devices.join(" and "))
    };
    let stand_in =
        format!("a host log has no target, so all the host's CPU time{disks} counts as the database's");
    let mut entries = ticks.entries(periods);
    ensure!(
        !entries.is_empty(),
        "no report of the host logs lies within the benchmark, which takes an interval shorter than its runs: {}",
        accounts.join("; ")
    );
    let missing =
        [("the target's own figures", &*stand_in), ("waits, locks and stacks", "host logs do not hold them")];
    let missing = missing
        .map(|(name, reason)| Entry::Collector(Collector::with_reason(name, Status::Unavailable, reason)));
    let settings = kernel.map(|kernel| Entry::Settings(Settings { at_us: 0, values: [kernel].into() }));
    entries.splice(..0, missing.into_iter().chain(settings));
    Ok(HostRecording { entries, interval_s, accounts, stand_in })
}
