//! Which recordings, and which part of each.

use super::Error;
use hostprof_recording::Recording;

/// A recording, and what to call it.
#[derive(Clone, Debug, Default)]
pub struct Source {
    pub name: String,
    pub recording: Recording,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Bound {
    /// From the recording's start.
    Seconds(f64),
    /// Before the recording's end.
    SecondsBeforeEnd(f64),
    UnixSeconds(f64),
    Mark(String),
}

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// With a start given, no warm-up is dropped.
    pub from: Option<Bound>,
    pub to: Option<Bound>,
    /// One of a recording's several runs, counted from 1.
    pub run: Option<usize>,
}

impl Selection {
    /// The start and end in seconds, within `whole`.
    pub fn range(&self, source: &Source, whole: (f64, f64)) -> Result<(f64, f64), Error> {
        let resolve = |bound: &Option<Bound>, after_s| {
            bound.as_ref().map(|bound| bound.resolve(source, after_s, whole.1)).transpose()
        };
        let from_s = resolve(&self.from, f64::MIN)?.unwrap_or(whole.0);
        let to_s = resolve(&self.to, from_s)?.unwrap_or(whole.1.max(from_s));
        let range = (from_s.max(whole.0), to_s.min(whole.1));
        if range.0 < range.1 {
            Ok(range)
        } else {
            Err(Error::EmptyRange { file: source.name.clone(), from_s, to_s, length_s: whole.1 })
        }
    }
}

impl Bound {
    /// Of several marks with one name, the first after `after_s` counts.
    fn resolve(&self, source: &Source, after_s: f64, end_s: f64) -> Result<f64, Error> {
        let (file, marks) = (source.name.clone(), &source.recording.marks);
        match self {
            Self::Seconds(seconds) => Ok(*seconds),
            Self::SecondsBeforeEnd(seconds) => Ok((end_s - seconds).max(0.0)),
            Self::UnixSeconds(seconds) => {
                let started_us = source.recording.header.started_unix_us.ok_or(Error::NoClock { file })?;
                Ok(seconds - started_us as f64 / 1e6)
            }
            Self::Mark(name) => {
                let times =
                    || marks.iter().filter(|mark| mark.name == *name).map(|mark| mark.at_us as f64 / 1e6);
                times().find(|at_s| *at_s > after_s).or(times().next()).ok_or_else(|| {
                    let marks = marks.iter().map(|mark| mark.name.clone()).collect();
                    Error::NoSuchMark { file, mark: name.clone(), marks }
                })
            }
        }
    }
}
