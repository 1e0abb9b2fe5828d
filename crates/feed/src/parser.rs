//! Offers each line to the formats, the one that took the last line first.

use crate::diagnosis::Diagnosis;
use crate::formats::{self, Format};
use crate::runs::Out;
use crate::{Event, crash, prefix};
use hostprof_recording::Failure;

/// Why there are no reports from a tool that was asked for them.
pub const ENDS_TOO_SOON: &str = "the output ends before the first report; run for longer than one interval";

pub struct Parser {
    pub out: Out,
    formats: Vec<Box<dyn Format>>,
    /// Whether a line has been of any tool.
    recognised: bool,
    diagnosis: Diagnosis,
}

impl Parser {
    pub fn new(out: Out) -> Self {
        let mut formats = formats::all();
        formats.sort_by_cached_key(|format| out.hints.tool != Some(&format.runs().next.tool));
        Self { out, formats, recognised: false, diagnosis: Diagnosis::default() }
    }

    pub fn line(&mut self, number: u64, whole: &str) {
        self.out.line_number = number;
        let uncoloured = whole.contains('\x1b').then(|| anstream::adapter::strip_str(whole).to_string());
        let whole = uncoloured.as_deref().map_or(whole, |text| text.trim_matches(' '));
        let line = prefix::strip(whole);
        if line.is_empty() {
            return;
        }
        let earlier_events = self.out.events.len();
        let taker =
            self.formats.iter_mut().position(|format| format.prefixed_line(whole, line, &mut self.out));
        if let Some(taker) = taker {
            self.formats[..=taker].rotate_right(1);
            self.recognised = true;
            let is_work = |event: &Event| matches!(event, Event::Window(window) if window.ops > 0.0);
            if self.out.events[earlier_events..].iter().any(is_work) {
                self.formats[0].runs_mut().trouble = None;
            }
        } else {
            self.diagnosis.line(line);
            let runs = self.formats[0].runs_mut();
            if runs.is_active() && crash::is_sign_of_crash(line) {
                runs.trouble.get_or_insert(Failure::Crashed);
            }
        }
    }

    /// `failure` is why the command broke off, if it did.
    pub fn finish(&mut self, failure: Option<Failure>) {
        for format in &mut self.formats {
            let runs = format.runs_mut();
            runs.trouble = failure.clone().or(runs.trouble.take());
            format.finish(&mut self.out);
            let runs = format.runs_mut();
            runs.announced |= self.out.runs_started == 0 && self.out.hints.tool == Some(&runs.next.tool);
            runs.trouble = failure.clone().or(runs.trouble.take());
            runs.end_all(&mut self.out);
        }
    }

    /// Why no interval has been read, and what to do about it. None if the tool was asked for them.
    pub fn why_no_reports(&self) -> Option<String> {
        let format = &self.formats[0];
        if !self.recognised {
            let chosen = Vec::from_iter(self.out.columns.chosen().map(|name| format!("{name:?}")));
            if !chosen.is_empty() {
                let names = chosen.join(" and ");
                return Some(format!(
                    "no header has {names}, with both a time and a throughput; check the names given to --time-column, --throughput-column and the like"
                ));
            }
            let hinted = self.out.hints.tool.is_some();
            let unknown = || (!hinted).then(|| self.diagnosis.unknown_output().into());
            if let Some(why) = self.diagnosis.known_program().or_else(unknown) {
                return Some(why);
            }
        }
        let were_asked_for = self.out.hints.asks_for_reports || format.runs().interval_s.is_some();
        (!were_asked_for).then(|| format.advice().into())
    }
}
