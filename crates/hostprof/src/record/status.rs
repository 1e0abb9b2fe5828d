//! What a recorder tells its user on stderr.

use hostprof_analyze::units;
use hostprof_recording::{Entry, Readings, Status, Value};
use hostprof_render::printable;
use std::io::{IsTerminal, Write};
use std::time::Duration;

const CLEAR_LINE: &str = "\r\x1b[K";

/// Unlike `eprintln!`, it does not panic if the reader has gone.
pub fn say(text: &str) {
    let clear = if std::io::stderr().is_terminal() { CLEAR_LINE } else { "" };
    let _ = std::io::stderr().write_all(format!("{clear}hostprof: {}\n", printable(text)).as_bytes());
}

/// One line for each reason for which collectors are not running.
pub fn say_what_is_missing(entries: &[Entry]) {
    let mut missing = Vec::<(&str, Vec<&str>)>::new();
    for entry in entries {
        let Entry::Collector(collector) = entry else { continue };
        if let (Status::Unavailable | Status::Failed, Some(reason)) = (collector.status, &collector.reason) {
            match missing.iter_mut().find(|(known, _)| known == reason) {
                Some((_, names)) => names.push(&collector.name),
                None => missing.push((reason, vec![&collector.name])),
            }
        }
    }
    for (reason, names) in missing {
        say(&format!("not recording {}: {reason}", names.join(", ")));
    }
}

/// A line that rewrites itself, on a terminal that no command is printing to.
pub struct StatusLine {
    is_shown: bool,
    last_shown: Duration,
}

impl StatusLine {
    pub fn new(has_command: bool) -> Self {
        Self { is_shown: !has_command && std::io::stderr().is_terminal(), last_shown: Duration::ZERO }
    }

    pub fn show(&mut self, elapsed: Duration, rate: Option<(f64, String)>, readings: &Readings, bytes: u64) {
        if !self.is_shown {
            return;
        }
        let window = elapsed - std::mem::replace(&mut self.last_shown, elapsed);
        let microseconds = |name| match readings.get(name, "") {
            Some(Value::Number(value)) => Some(*value as f64),
            _ => None,
        };
        let cpu = microseconds("target.cpu_user").zip(microseconds("target.cpu_system"));
        let parts = [
            Some(units::clock(elapsed.as_secs_f64().round())),
            Some(rate.map_or("no feed".into(), |(rate, unit)| {
                format!("{} {}", units::number(rate), units::rate_unit(&unit))
            })),
            cpu.map(|(user, system)| format!("{:.2} cores", (user + system) / window.as_micros() as f64)),
            Some(units::bytes(bytes as f64)),
            Some("Ctrl-C to finish".into()),
        ];
        let line = parts.into_iter().flatten().collect::<Vec<_>>().join("  ·  ");
        let _ = std::io::stderr().write_all(format!("{CLEAR_LINE}{}", printable(&line)).as_bytes());
    }
}
