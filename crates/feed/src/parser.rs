//! Offers each line to the formats, the one that took the last line first.

use crate::formats::{self, Format};
use crate::runs::Out;
use hostprof_recording::Failure;

pub struct Parser {
    pub out: Out,
    formats: Vec<Box<dyn Format>>,
    /// Whether a line has been of any tool.
    pub recognised: bool,
}

impl Parser {
    pub fn new(out: Out) -> Self {
        let mut formats = formats::all();
        formats.sort_by_cached_key(|format| out.hints.tool != Some(&format.runs().next.tool));
        Self { recognised: out.hints.tool.is_some(), out, formats }
    }

    pub fn line(&mut self, number: u64, line: &str) {
        self.out.line_number = number;
        if let Some(taker) = self.formats.iter_mut().position(|format| format.line(line, &mut self.out)) {
            self.formats[..=taker].rotate_right(1);
            self.recognised = true;
        }
    }

    /// `failure` is why the command broke off, if it did.
    pub fn finish(&mut self, failure: Option<Failure>) {
        for format in &mut self.formats {
            format.finish(&mut self.out);
            let runs = format.runs_mut();
            let never_started = self.out.runs_started == 0 && self.out.hints.tool == Some(&runs.next.tool);
            if let Some(why) = failure.clone().filter(|_| never_started) {
                runs.fail(&mut self.out, why);
            }
            runs.end_all(&mut self.out, failure.clone());
        }
    }

    /// What to do so that the tool prints intervals.
    pub fn advice(&self) -> &'static str {
        if self.recognised {
            self.formats[0].advice()
        } else {
            "sysbench needs --report-interval=1, pgbench -P 1, YCSB -s and db_bench --stats_interval_seconds=1; \
             most tools report on stderr, which a pipe or a log gets only with 2>&1; \
             a CSV file needs a header such as time,tps"
        }
    }
}
