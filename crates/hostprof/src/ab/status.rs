//! The line that shows an experiment's interval as it narrows.

use hostprof_experiment::Progress;
use hostprof_recorder::{say, show_status};
use hostprof_render::units::{change, clock, counted};
use std::io::{IsTerminal, stderr};
use std::time::Duration;

/// A log, as of a CI job, gets a line this often.
const LOG_PAUSE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct StatusLine {
    next_logged: Duration,
}

impl StatusLine {
    pub fn show(&mut self, Progress { elapsed, rounds, seen }: Progress) {
        let result = match seen.and_then(|seen| Some((seen.change?, seen.interval))) {
            Some((moved, Some([low, high]))) => {
                format!("{} [{}, {}]", change(moved), change(low), change(high))
            }
            Some((moved, None)) => format!("{}, with no interval yet", change(moved)),
            None => "no result yet".into(),
        };
        let line =
            format!("{}  ·  {}  ·  {result}", clock(elapsed.as_secs_f64().round()), counted(rounds, "round"));
        if stderr().is_terminal() {
            show_status(&format!("{line}  ·  Ctrl-C to finish"));
        } else if elapsed >= self.next_logged {
            self.next_logged = elapsed + LOG_PAUSE;
            say(&line);
        }
    }
}
