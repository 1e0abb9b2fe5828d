//! Errors and warnings about recordings.

use super::host;
use crate::units::{clock, counted, percent};
use hostprof_analyze::results::{Diff, Error, UnlikeUnits, Warning};
use hostprof_analyze::threads::Profile;
use hostprof_analyze::throughput;
use std::collections::HashSet;

pub fn error(error: &Error) -> String {
    match error {
        Error::NoSuchMark { file, mark, marks } if marks.is_empty() => format!(
            "{file} has no mark named `{mark}`; give a time such as 30s, or set marks during a run with \
             `hostprof-feed mark NAME`"
        ),
        Error::NoSuchMark { file, mark, marks } => {
            let marks = Vec::from_iter(marks.iter().cloned()).join(", ");
            format!("{file} has no mark named `{mark}`; its marks are {marks}")
        }
        Error::NoSuchRun { file, run, runs } => {
            format!("{file} has no run {run}: it holds {}", counted(*runs, "run"))
        }
        Error::NoClock { file } => {
            format!("{file} does not say when it started; give a time from its start, such as 30s")
        }
        Error::EmptyRange { file, from_s, to_s, length_s } => {
            let [from, to, length] = [*from_s, *to_s, *length_s].map(clock);
            format!("{file} holds nothing from {from} to {to}; it is {length} long")
        }
        Error::Empty { file } => {
            format!("{file} holds no finished window; record for longer than one interval")
        }
        Error::NothingToJudge(units) => {
            format!("--fail-on-regression has nothing to go by. {}", no_speed(units.as_ref()))
        }
        Error::UnlikeUnits(units) => format!("{} Make a table for each.", no_speed(Some(units))),
        Error::NoSuchBase { base, choices } => format!("--base {base} is none of {}", choices.join(", ")),
        Error::NoSuchLabel { label, known } => format!(
            "no run has the label `{label}`; there are {}, and `hostprof record --label {label}=VALUE` adds it",
            known.join(", ")
        ),
        Error::NoCommonCell { by } => {
            format!("no run before has the same {} as a run after; choose labels with --by", by.join(" and "))
        }
        Error::CannotLineUp { file } => {
            format!("{file} does not say when it started, so it cannot be lined up with the others")
        }
        Error::NotOneRun { files: [one, other], apart_s } => format!(
            "{one} and {other} were recorded {} apart, so they are not of one run; to compare runs use \
             `hostprof diff` or `hostprof table`",
            clock(*apart_s)
        ),
    }
}

/// Why two sides have no speeds to compare.
pub fn no_speed(units: Option<&UnlikeUnits>) -> String {
    let Some(units) = units else { return "Neither side has a feed, so there is no speed to judge.".into() };
    let [one, other] = units.each_ref().map(|(file, unit)| match unit {
        Some(unit) => format!("{file} counts {unit}"),
        None => format!("{file} has no feed"),
    });
    format!("Throughput cannot be compared: {one} and {other}.")
}

pub fn warnings(warnings: &[Warning]) -> Vec<String> {
    distinct(warnings.iter().map(warning))
}

/// Those of the comparison, and then those of each side.
pub fn diff_warnings(diff: &Diff) -> Vec<String> {
    let [before, after] =
        [&diff.before, &diff.after].map(|side| Vec::from_iter(side.warnings.iter().map(host::warning)));
    let with_side = |sentence: &String| match (before.contains(sentence), after.contains(sentence)) {
        (true, true) => format!("Both sides: {sentence}"),
        (true, false) => format!("Before: {sentence}"),
        (false, _) => format!("After: {sentence}"),
    };
    distinct(diff.warnings.iter().map(warning).chain(before.iter().chain(&after).map(with_side)))
}

fn distinct(sentences: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    sentences.filter(|sentence| seen.insert(sentence.clone())).collect()
}

fn warning(warning: &Warning) -> String {
    match warning {
        Warning::Host(warning) => host::warning(warning),
        Warning::Feed(warning) => feed_warning(warning),
        Warning::Assumed(notice) => notice.clone(),
        Warning::Unfinished { file, length_s } => format!(
            "{file} is unfinished: its recorder was killed or is still running. All {} that it holds were read.",
            clock(*length_s)
        ),
        Warning::UnpairedTests(count) => format!(
            "Left out for lack of a partner before: {}. `hostprof table` shows them all.",
            counted(*count, "test")
        ),
        Warning::ShortRuns { test, count } => format!(
            "Left out as warm-ups or false starts: {} of {test}. --run picks one run.",
            counted(*count, "short run")
        ),
        Warning::UnlikeUnits(units) => no_speed(Some(units)),
        Warning::UnlikeLoads { before, after } => {
            format!("The loads differ: {before} before, {after} after.")
        }
        Warning::OnlyOneHasFixedRate => "One load has a fixed rate and the other runs flat out.".into(),
        Warning::MixedLabels(labels) => format!(
            "Runs that differ in {} are counted as repeats; --by tells them apart.",
            labels.join(", ")
        ),
    }
}

pub fn feed_warning(warning: &throughput::Warning) -> String {
    use throughput::Warning::*;
    match warning {
        UnlikeUnits { tool, unit, kept_tool, kept_unit } => format!(
            "{tool} counted {unit} while {kept_tool} counted {kept_unit}; they cannot be added, \
             so {tool} is left out."
        ),
        RetriedStarts(1) => "One start of the load failed before its first report.".into(),
        RetriedStarts(count) => format!("{count} starts of the load failed before their first report."),
    }
}

pub fn symbol_advice(profile: &Profile) -> Vec<String> {
    let advice = profile.unnamed_code.iter().map(|code| {
        format!(
            "{} of busy time is in functions of {} that have no names. `hostprof symbolize FILE` says \
             which debug package has them, and adds them once it is installed.",
            percent(code.share),
            code.module
        )
    });
    advice.collect()
}
