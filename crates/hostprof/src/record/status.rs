//! The status line of `record`.

use hostprof_recorder::capture::Progress;
use hostprof_recorder::show_status;
use hostprof_recording::metrics::{TARGET_CPU_SYSTEM, TARGET_CPU_USER};
use hostprof_recording::{Metric, Value};
use hostprof_render::units;
use std::io::IsTerminal;
use std::time::Duration;

/// A line that rewrites itself, on a terminal that no command is printing to.
pub struct StatusLine {
    is_shown: bool,
    last_shown: Duration,
}

impl StatusLine {
    pub fn new(has_command: bool) -> Self {
        Self { is_shown: !has_command && std::io::stderr().is_terminal(), last_shown: Duration::ZERO }
    }

    pub fn show(&mut self, Progress { elapsed, rate, readings, bytes }: Progress) {
        if !self.is_shown {
            return;
        }
        let window = elapsed - std::mem::replace(&mut self.last_shown, elapsed);
        let microseconds = |metric: &Metric| match readings.get(&metric.name, "") {
            Some(Value::Number(value)) => Some(*value as f64),
            _ => None,
        };
        let cpu = microseconds(&TARGET_CPU_USER).zip(microseconds(&TARGET_CPU_SYSTEM));
        let parts = [
            Some(units::clock(elapsed.as_secs_f64().round())),
            Some(rate.map_or("no feed".into(), |(rate, unit)| {
                format!("{} {}", units::number(rate), units::rate_unit(&unit))
            })),
            cpu.map(|(user, system)| format!("{:.2} cores", (user + system) / window.as_micros() as f64)),
            Some(units::bytes(bytes as f64)),
            Some("Ctrl-C to finish".into()),
        ];
        show_status(&parts.into_iter().flatten().collect::<Vec<_>>().join("  ·  "));
    }
}
