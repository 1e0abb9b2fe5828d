//! Results as JSON. Scripts rely on these keys: add to them, and rename none.
//!
//! A result serializes its own figures. What must be put into words, or holds such a thing, is added here.

use crate::text::answer;
use crate::{text, words};
use hostprof_analyze::causes::{CauseShare, Explanation, StatementChange};
use hostprof_analyze::host::{Disk, Figure, FigureChange, Section};
use hostprof_analyze::results::{
    Break, Diff, Dip, DipGroup, HeldUp, Host, Hosts, Part, Report, RunSummary, SharedDip, Side, Table, Track,
};
use hostprof_analyze::threads::Profile;
use hostprof_recording::Collector;
use serde::Serialize;
use std::collections::BTreeMap;

pub fn report(report: &Report) -> serde_json::Result<String> {
    let unmeasured = Profile::default();
    let profile = report.profile.as_ref().unwrap_or(&unmeasured);
    let budget = report.budget.as_ref().map(|budget| {
        split(budget).with("causes", each(&budget.causes, cause)).with("statements", statements(Some(budget)))
    });
    let unit = report.throughput.as_ref().map(|load| load.unit.as_str());
    let json = first("answer", answer::report(report), report)
        .with("budget", budget)
        .with("broken", each(&report.broken, broken))
        .with("warnings", words::warnings(&report.warnings))
        .with("dips", each(&report.dips, |it| dip(it, answer::dip(it, unit))))
        .with("dip_groups", each(&report.dip_groups, |it| dip_group(it, unit)))
        .with("host", each(&report.host, |it| it.with("figures", each(&it.figures, figure))))
        .with("collectors", collectors(&report.collectors))
        .with("disks", disks(&report.disks))
        .with("thread_seconds", &profile.thread_seconds)
        .with("thread_seconds_error", &profile.thread_seconds_error)
        .with("traced_share", &profile.traced_share)
        .with("request_seconds", &profile.request_seconds)
        .with("waits", &profile.waits)
        .with("locks", &profile.locks)
        .with("files", &profile.files)
        .with("statements", &profile.statements)
        .with("blocked", &profile.blocked)
        .with("runqueue", &profile.runqueue)
        .with("functions", &profile.functions)
        .with("allocator_cpu_share", &profile.allocator_cpu_share)
        .with("complete_lock_stacks", &profile.complete_lock_stacks)
        .with("symbol_advice", words::symbol_advice(profile));
    pretty(&json)
}

pub fn diff(diff: &Diff) -> serde_json::Result<String> {
    let (outcome, sides) = (&diff.outcome, diff.sides());
    let parts = outcome.rounds.as_ref().map(|rounds| &rounds.parts);
    let paired_causes =
        diff.explanation.iter().flat_map(|it| &it.causes).map(|it| {
            cause(it).with("interval", parts.and_then(|parts| interval_of(&parts.causes, &it.cause)))
        });
    let paired_statements = statements(diff.explanation.as_ref())
        .iter()
        .map(|it| it.with("interval", parts.and_then(|parts| interval_of(&parts.statements, &it.text))));
    let json = first("answer", answer::diff(diff), diff)
        .with(
            "companions",
            each(&diff.companions, |it| {
                it.with("split", split(&it.explanation)).with("causes", each(&it.explanation.causes, cause))
            }),
        )
        .with("causes", Vec::from_iter(paired_causes))
        .with("split", diff.explanation.as_ref().map(split))
        .with("statements", Vec::from_iter(paired_statements))
        .with("functions", parts.map(|parts| &parts.functions))
        .with("level_causes", causes(&diff.level_explanation))
        .with("level_split", diff.level_explanation.as_ref().map(split))
        .with("dip_causes", diff.dip_explanations.as_ref().map(causes))
        .with("broken", each(&outcome.broken, broken))
        .with("warnings", words::diff_warnings(diff))
        .with("reading", text::reading(diff))
        .with("regression", outcome.regression.map(|it| it.with("reason", text::regression(outcome))))
        .with("thread_time", diff.thread_time.as_ref().map(|it| it.with("runqueue", text::cpu_holders(it))))
        .with("host", each(&diff.host, changed_section))
        .with("before", side(&diff.before))
        .with("after", side(&diff.after))
        .with("disks", sides.map(|side| disks(&side.disks)))
        .with("collectors", sides.map(|side| collectors(&side.collectors)));
    pretty(&json)
}

pub fn hosts(hosts: &Hosts) -> serde_json::Result<String> {
    fn host(host: &Host) -> impl Serialize {
        host.with("tracks", each(&host.tracks, |track: &Track| track.with("unit", text::track_unit(track))))
    }
    fn shared_dip(shared: &SharedDip) -> impl Serialize {
        dip(&shared.dip, answer::shared_dip(shared))
            .with("hosts", each(&shared.hosts, |it: &HeldUp| cause(&it.cause).with("file", &it.file)))
    }
    let json = first("answer", answer::hosts(hosts), hosts)
        .with("hosts", each(&hosts.hosts, host))
        .with("dips", each(&hosts.dips, shared_dip))
        .with("warnings", words::warnings(&hosts.warnings))
        .with("broken", each(&hosts.broken, broken));
    pretty(&json)
}

pub fn table(table: &Table) -> serde_json::Result<String> {
    let json = table
        .with("cells", each(&table.cells, |it| it.with("cause", it.cause.as_ref().map(cause))))
        .with("scaling", each(&table.scaling, |it| it.with("cause", it.cause.as_ref().map(cause))))
        .with("warnings", words::warnings(&table.warnings))
        .with("broken", each(&table.broken, broken));
    pretty(&json)
}

/// An object with one more key.
#[derive(Serialize)]
struct Extended<Object, Value> {
    #[serde(flatten)]
    object: Object,
    #[serde(flatten)]
    more: BTreeMap<&'static str, Value>,
}

trait With: Serialize + Sized {
    fn with<Value: Serialize>(self, key: &'static str, value: Value) -> Extended<Self, Value> {
        Extended { object: self, more: [(key, value)].into() }
    }
}

impl<T: Serialize> With for T {}

/// An object with one key before its own.
fn first<Object: Serialize>(
    key: &'static str,
    value: String,
    object: Object,
) -> impl Serialize + use<Object> {
    #[derive(Serialize)]
    struct Joined<First, Second> {
        #[serde(flatten)]
        first: First,
        #[serde(flatten)]
        second: Second,
    }
    Joined { first: BTreeMap::from([(key, value)]), second: object }
}

fn each<'a, T, Json>(items: &'a [T], json: impl Fn(&'a T) -> Json) -> Vec<Json> {
    items.iter().map(json).collect()
}

fn cause(cause: &CauseShare) -> impl Serialize {
    cause
        .with("evidence", each(&cause.evidence, words::evidence))
        .with("advice", cause.advice.as_ref().map(words::advice))
}

fn causes(explanation: &Option<Explanation>) -> impl Serialize {
    Vec::from_iter(explanation.iter().flat_map(|it| &it.causes).map(cause))
}

fn interval_of<Name: PartialEq>(parts: &[Part<Name>], name: &Name) -> Option<[f64; 2]> {
    parts.iter().find(|part| part.name == *name).map(|part| part.interval)
}

fn statements(explanation: Option<&Explanation>) -> &[StatementChange] {
    explanation.and_then(|it| it.statements.as_ref()).map_or(&[], |it| &it.changes)
}

/// What the causes are shares of.
fn split(explanation: &Explanation) -> impl Serialize {
    let statements = explanation.statements.as_ref();
    explanation
        .with("method", each(&explanation.methods, words::method))
        .with("between_statements", statements.map(|it| it.between))
        .with("statements_changed_alike", statements.map(|it| it.changed_alike))
}

fn dip(dip: &Dip, answer: String) -> impl Serialize {
    first("answer", answer, dip).with("causes", each(&dip.causes, cause))
}

fn dip_group<'a>(group: &'a DipGroup, unit: Option<&str>) -> impl Serialize + use<'a> {
    first("answer", answer::dip_group(group, unit), group).with("causes", each(&group.causes, cause))
}

fn side(side: &Side) -> impl Serialize {
    let profiles = || side.profiles.iter();
    let others = profiles().flat_map(|profile| &profile.statements).filter(|it| !it.load);
    side.with("other_sessions", Vec::from_iter(others))
        .with("blocked", Vec::from_iter(profiles().flat_map(|profile| &profile.blocked)))
        .with(
            "runs",
            each(&side.runs, |run: &RunSummary| {
                let unit = run.throughput.as_ref().map(|load| load.unit.as_str());
                run.with("dips", each(&run.dips, |it| dip(it, answer::dip(it, unit))))
                    .with("dip_groups", each(&run.dip_groups, |it| dip_group(it, unit)))
            }),
        )
}

fn figure(figure: &Figure) -> impl Serialize {
    figure.with("missing", words::absence(figure))
}

fn changed_section(section: &Section<FigureChange>) -> impl Serialize {
    section.with(
        "figures",
        each(&section.figures, |it| it.with("before", figure(&it.before)).with("after", figure(&it.after))),
    )
}

fn broken(broken: &Break) -> impl Serialize {
    broken.with("text", text::break_sentence(broken))
}

fn collectors(collectors: &BTreeMap<String, Collector>) -> impl Serialize {
    BTreeMap::from_iter(
        collectors.values().map(|it| (&it.name, ().with("status", it.status).with("reason", &it.reason))),
    )
}

fn disks(disks: &[Disk]) -> impl Serialize {
    BTreeMap::from_iter(
        disks.iter().map(|disk| (&disk.name, disk.with("notes", each(&disk.notes, words::disk_note)))),
    )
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
