//! Which recordings, and which part of each.

use crate::units::{clock, counted};
use hostprof_recording::Recording;
use std::collections::BTreeSet;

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

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{file} has no mark named `{mark}`; {}", known_marks(.marks))]
    NoSuchMark { file: String, mark: String, marks: BTreeSet<String> },
    #[error("{file} has no run {run}: it holds {}", counted(*.runs, "run"))]
    NoSuchRun { file: String, run: usize, runs: usize },
    #[error("{file} does not say when it started; give a time from its start, such as 30s")]
    NoClock { file: String },
    #[error("{file} holds nothing from {} to {}; it is {} long", clock(*.from_s), clock(*.to_s), clock(*.length_s))]
    EmptyRange { file: String, from_s: f64, to_s: f64, length_s: f64 },
    #[error("{file} holds no finished window; record for longer than one interval")]
    Empty { file: String },
    #[error("{0}")]
    Unlike(String),
}

fn known_marks(marks: &BTreeSet<String>) -> String {
    if marks.is_empty() {
        "give a time such as 30s, or set marks during a run with `hostprof-feed mark NAME`".into()
    } else {
        format!("its marks are {}", Vec::from_iter(marks.iter().cloned()).join(", "))
    }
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
