//! Results as JSON. Scripts rely on these keys: add to them, and rename none.

use crate::text;
use hostprof_analyze::causes::{CauseShare, Explanation, Measure};
use hostprof_analyze::host::{Disk, Latency};
use hostprof_analyze::results::{Break, Diff, Hosts, Regression, Report, Sides, Table};
use hostprof_analyze::threads::{Blame, ClassSeconds, FileWaits, FunctionSeconds, Lock, Profile, Wait};
use hostprof_recording::{Collector, Status};
use serde::Serialize;
use std::collections::BTreeMap;

pub fn report(report: &Report) -> serde_json::Result<String> {
    #[derive(Serialize)]
    struct View<'a> {
        #[serde(flatten)]
        report: &'a Report,
        broken: Vec<BreakView<'a>>,
        collectors: BTreeMap<&'a str, CollectorView<'a>>,
        disks: BTreeMap<&'a str, DiskView<'a>>,
        thread_seconds: &'a ClassSeconds,
        request_seconds: &'a ClassSeconds,
        waits: &'a [Wait],
        locks: &'a [Lock],
        files: &'a [FileWaits],
        runqueue: &'a [Blame],
        functions: &'a [FunctionSeconds],
        allocator_cpu_share: Option<f64>,
        complete_lock_stacks: Option<f64>,
        symbol_advice: &'a [String],
    }
    let unmeasured = Profile::default();
    let profile = report.profile.as_ref().unwrap_or(&unmeasured);
    pretty(&View {
        report,
        broken: breaks(&report.broken),
        collectors: collectors(&report.collectors),
        disks: disks(&report.disks),
        thread_seconds: &profile.thread_seconds,
        request_seconds: &profile.request_seconds,
        waits: &profile.waits,
        locks: &profile.locks,
        files: &profile.files,
        runqueue: &profile.runqueue,
        functions: &profile.functions,
        allocator_cpu_share: profile.allocator_cpu_share,
        complete_lock_stacks: profile.complete_lock_stacks,
        symbol_advice: &profile.symbol_advice,
    })
}

pub fn diff(diff: &Diff) -> serde_json::Result<String> {
    #[derive(Serialize)]
    struct View<'a> {
        #[serde(flatten)]
        diff: &'a Diff,
        causes: &'a [CauseShare],
        split: Option<Split<'a>>,
        level_causes: &'a [CauseShare],
        level_split: Option<Split<'a>>,
        dip_causes: Sides<&'a [CauseShare]>,
        broken: Vec<BreakView<'a>>,
        reading: Vec<String>,
        regression: Option<RegressionView>,
        disks: Sides<BTreeMap<&'a str, DiskView<'a>>>,
        collectors: Sides<BTreeMap<&'a str, CollectorView<'a>>>,
    }
    /// What the causes are shares of.
    #[derive(Serialize)]
    struct Split<'a> {
        measure: Measure,
        before: f64,
        after: f64,
        method: &'a [String],
    }
    #[derive(Serialize)]
    struct RegressionView {
        #[serde(flatten)]
        regression: Regression,
        reason: Option<String>,
    }
    fn causes(explanation: &Option<Explanation>) -> &[CauseShare] {
        explanation.as_ref().map_or(&[], |explanation| &explanation.causes)
    }
    fn split(explanation: &Option<Explanation>) -> Option<Split<'_>> {
        let &Explanation { measure, before, after, ref method, .. } = explanation.as_ref()?;
        Some(Split { measure, before, after, method })
    }
    let reason = text::regression(&diff.outcome);
    pretty(&View {
        diff,
        causes: causes(&diff.explanation),
        split: split(&diff.explanation),
        level_causes: causes(&diff.level_explanation),
        level_split: split(&diff.level_explanation),
        dip_causes: Sides { before: &diff.dip_explanations.before, after: &diff.dip_explanations.after }
            .map(causes),
        broken: breaks(&diff.outcome.broken),
        reading: text::reading(diff),
        regression: diff.outcome.regression.map(|regression| RegressionView { regression, reason }),
        disks: Sides { before: disks(&diff.before.disks), after: disks(&diff.after.disks) },
        collectors: Sides {
            before: collectors(&diff.before.collectors),
            after: collectors(&diff.after.collectors),
        },
    })
}

pub fn hosts(hosts: &Hosts) -> serde_json::Result<String> {
    pretty(&WithBreaks { result: hosts, broken: breaks(&hosts.broken) })
}

pub fn table(table: &Table) -> serde_json::Result<String> {
    pretty(&WithBreaks { result: table, broken: breaks(&table.broken) })
}

#[derive(Serialize)]
struct WithBreaks<'a, T> {
    #[serde(flatten)]
    result: &'a T,
    broken: Vec<BreakView<'a>>,
}

#[derive(Serialize)]
struct BreakView<'a> {
    #[serde(flatten)]
    broken: &'a Break,
    text: String,
}

fn breaks(breaks: &[Break]) -> Vec<BreakView<'_>> {
    breaks.iter().map(|broken| BreakView { broken, text: text::break_sentence(broken) }).collect()
}

/// JSON lets through some characters that a terminal obeys, so those are escaped too.
fn pretty(value: &impl Serialize) -> serde_json::Result<String> {
    let json = serde_json::to_string_pretty(value)?;
    let mut safe = String::with_capacity(json.len() + 1);
    for character in json.chars() {
        match character {
            '\u{7f}'..='\u{9f}' => safe += &format!("\\u{:04x}", character as u32),
            _ => safe.push(character),
        }
    }
    Ok(safe + "\n")
}

#[derive(Serialize)]
struct CollectorView<'a> {
    status: Status,
    reason: Option<&'a str>,
}

fn collectors(collectors: &BTreeMap<String, Collector>) -> BTreeMap<&str, CollectorView<'_>> {
    let views = collectors
        .values()
        .map(|it| (&*it.name, CollectorView { status: it.status, reason: it.reason.as_deref() }));
    views.collect()
}

#[derive(Serialize)]
struct DiskView<'a> {
    #[serde(flatten)]
    columns: &'a BTreeMap<&'static str, f64>,
    alias: Option<&'a str>,
    holds: &'a [String],
    lower: &'a [String],
    latency: &'a BTreeMap<&'static str, Latency>,
    notes: &'a [String],
}

fn disks(disks: &[Disk]) -> BTreeMap<&str, DiskView<'_>> {
    let views = disks.iter().map(|Disk { name, alias, holds, lower, columns, latency, notes, .. }| {
        (name.as_str(), DiskView { columns, alias: alias.as_deref(), holds, lower, latency, notes })
    });
    views.collect()
}
