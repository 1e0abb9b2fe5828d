//! The answer that comes first in every format: at most three sentences, and 400 characters.

use super::breaks;
use crate::units::{amount, change, clock, counted, duration, number, percent, rate_unit, singular};
use crate::words::{self, Elsewhere, Story, Wording};
use hostprof_analyze::Cause;
use hostprof_analyze::budget::Measure;
use hostprof_analyze::causes::{Detail, Explanation, Finding, HostSpeed, Theme};
use hostprof_analyze::results::{
    Basis, Break, Comparison, Diff, Dip, DipGroup, Figure, Hosts, Judgement, Report, SharedDip, StoppedBy,
    Verdict,
};

const NO_HOST: &str =
    "A benchmark's log holds throughput only, so for the cause run the load under `hostprof record`.";
const NO_TARGET: &str =
    "No server's time was measured, so for the cause record again and name the server with --pid.";
/// A figure that moved by this share is not called unchanged, however wide its interval.
const LARGE_CHANGE: f64 = 0.1;
/// Dips that lose this share of the work lead a report's answer.
const COSTLY_DIPS: f64 = 0.05;

fn story<'a>(opening: String, whole: &'a str, findings: &'a [Finding], wording: Wording<'a>) -> Story<'a> {
    Story { opening, whole, findings, wording, settings: &[], elsewhere: None, closing: None }
}

fn wording(measure: Measure, unit: Option<&str>, is_change: bool) -> Wording<'_> {
    Wording { measure, unit: unit.unwrap_or("operations"), is_change, is_alone: false, longest_text: 60 }
}

fn broken(breaks: &[Break]) -> Option<String> {
    let (first, others) = breaks.split_first()?;
    let more = if others.is_empty() {
        String::new()
    } else {
        format!(", nor do those of {}", counted(others.len(), "more broken run"))
    };
    Some(words::within_limit(&format!(
        "{} Its figures prove nothing about speed{more}.",
        breaks::sentence(first)
    )))
}

pub fn diff(diff: &Diff) -> String {
    let outcome = &diff.outcome;
    if let Some(answer) = broken(&outcome.broken) {
        return answer;
    }
    if let Some(rounds) = outcome.rounds.as_ref().filter(|it| it.stopped_by == StoppedBy::CarryOver) {
        return format!("This change cannot be tested live. {}", super::rounds::next_step(rounds));
    }
    let (opening, explanation) = match (outcome.primary, &diff.dip_explanations.after, outcome.stalls) {
        (_, Some(dips), Some(stalls))
            if stalls.verdict == Judgement::Worse
                && (outcome.verdict == Verdict::Slower || dips.findings.iter().any(|it| it.is_sure))
                && outcome.primary_level.is_none_or(|it| {
                    it.loss() < stalls.after - stalls.before || it.verdict != Verdict::Slower
                }) =>
        {
            let lost = format!(
                "After loses {} of its work in dips, against {} before",
                percent(stalls.after),
                percent(stalls.before)
            );
            return by_chance(diff, &lost, dips).unwrap_or_else(|| tell(diff, lost, dips, &dips.findings));
        }
        (Some(primary), ..) => (headline(diff, &primary), diff.explanation.as_ref()),
        (None, ..) => ("There is no speed to compare".into(), diff.explanation.as_ref()),
    };
    let findings = explanation.map_or(&[][..], |it| &it.findings);
    if outcome.verdict.differs() {
        let is_log = diff.sides().each().iter().any(|(_, side)| side.collectors.is_empty());
        return match explanation.filter(|_| !findings.is_empty()) {
            Some(it) => by_chance(diff, &opening, it).unwrap_or_else(|| tell(diff, opening, it, findings)),
            None => format!("{opening}. {}", if is_log { NO_HOST } else { NO_TARGET }),
        };
    }
    // Waits and shares of the CPU time can show for sure what a noisy throughput leaves in doubt.
    let either_way = findings.iter().chain(explanation.iter().flat_map(|it| &it.contrary));
    let sure =
        Vec::from_iter(either_way.filter(|it| it.is_sure && outcome.verdict != Verdict::Same).cloned());
    match explanation.filter(|_| sure.iter().any(|it| diff.is_clear(it))) {
        Some(explanation) => {
            let clear = if sure.len() > 1 { "two changes are clear" } else { "one change is clear" };
            tell(diff, format!("{opening}, but {clear}"), explanation, &sure)
        }
        None => unchanged(diff, opening),
    }
}

/// Runs that were not made in turns can differ for no reason in the server, and then nothing is blamed.
fn by_chance(diff: &Diff, opening: &str, explanation: &Explanation) -> Option<String> {
    let outcome = &diff.outcome;
    let primary = outcome.primary.filter(|it| matches!(it.basis, Basis::WithinRun | Basis::BetweenRuns))?;
    let is_small = primary.basis == Basis::WithinRun
        && primary.loss().abs() < outcome.gate.spread
        && outcome.tail.is_none();
    let is_lead =
        |it: &Finding| it.is_sure || it.counter.is_some() || it.session.is_some() || !it.settings.is_empty();
    let has_lead = explanation.findings.iter().any(is_lead) || !diff.server.indexes.is_empty();
    let why = match explanation.host_speed {
        Some(HostSpeed { server, generator }) => format!(
            "CPU time per {} moved by {} in the server and by {} in the load generator, as when the host itself changes speed.",
            singular(outcome.unit.as_deref().unwrap_or("operations")),
            change(server),
            change(generator)
        ),
        None if is_small && !has_lead => "Two runs of the same thing can differ by that much.".into(),
        None => return None,
    };
    let next = words::few_settings(&diff.settings)
        .unwrap_or_else(|| "To find out, let `hostprof ab` repeat the two sides in turns.".into());
    Some(words::within_limit(&format!(
        "{opening}, but nothing in the server's work or waits stands out. {why} {next}"
    )))
}

/// Such as `Throughput fell 29%`.
fn headline(diff: &Diff, primary: &Comparison) -> String {
    let outcome = &diff.outcome;
    let figure = match outcome.judged_by {
        Some(Figure::Latency) => match outcome.latency.iter().find(|it| it.comparison.interval.is_some()) {
            Some(it) if it.name != "mean" => &format!("Latency at {}", it.name),
            _ => "Mean latency",
        },
        Some(Figure::Elapsed) => "Elapsed time",
        Some(Figure::Throughput) | None => "Throughput",
    };
    // Under a fixed rate the tail can decide the verdict.
    let tail = outcome.tail.as_ref().filter(|tail| {
        !primary.verdict.differs() && tail.comparison.verdict == outcome.verdict && outcome.verdict.differs()
    });
    let (figure, primary) = match tail {
        Some(tail) => (&*format!("Latency at p{}", tail.name.percentile), &tail.comparison),
        None => (figure, primary),
    };
    let Some(moved) = primary.change else { return format!("{figure} rose from nothing") };
    let interval = primary
        .interval
        .map(|[low, high]| format!(" ({} to {})", change(low), change(high)))
        .unwrap_or_default();
    let is_in_doubt = outcome.verdict == Verdict::Inconclusive && !primary.verdict.differs();
    // An experiment stops as soon as it is sure, when the size is still in doubt.
    let interval = if outcome.rounds.is_some() || outcome.verdict == Verdict::Same { &interval } else { "" };
    let size = percent(moved.abs());
    match outcome.verdict == Verdict::Same {
        true => format!("{figure} is the same{interval}"),
        false if moved >= 2.0 => {
            let doubt = if is_in_doubt { ", which may be noise" } else { "" };
            format!("{figure} is {} times what it was{doubt}", number(1.0 + moved))
        }
        false if is_in_doubt => {
            format!(
                "{figure} is {size} {}{interval}, which may be noise",
                if moved < 0.0 { "lower" } else { "higher" }
            )
        }
        false => format!("{figure} {} {size}{interval}", if moved < 0.0 { "fell" } else { "rose" }),
    }
}

fn tell(diff: &Diff, opening: String, explanation: &Explanation, findings: &[Finding]) -> String {
    let whole = if findings.iter().all(|it| it.change > 0.0) { "the added time" } else { "the time saved" };
    let wording = wording(explanation.measure, diff.outcome.unit.as_deref(), true);
    let story = story(opening, whole, findings, wording);
    match findings.first() {
        None => format!("{}. {NO_TARGET}", story.opening),
        Some(first) if is_outside(first, diff) && !diff.companions.is_empty() => {
            let elsewhere = follow(diff, first);
            let closing = elsewhere.is_none().then(|| {
                "The time of the other recorded processes did not change like that, which leaves the link between them.".into()
            });
            Story { settings: &diff.settings, elsewhere, closing, ..story }.tell()
        }
        Some(_) => Story { settings: &diff.settings, ..story }.tell(),
    }
}

/// A proxy on the same host shows as a neighbour too.
fn is_outside(finding: &Finding, diff: &Diff) -> bool {
    let is_recorded = |name: &String| diff.companions.iter().any(|it| it.target.as_ref() == Some(name));
    matches!(&finding.detail, Some(Detail::Process(name)) if is_recorded(name))
        || matches!(
            finding.theme,
            Theme::Replica | Theme::Cause(Cause::Client | Cause::Pool | Cause::Network | Cause::Unexplained)
        )
}

/// What the process that was waited for spent its time on.
fn follow<'a>(diff: &'a Diff, waiting: &Finding) -> Option<Elsewhere<'a>> {
    let companion = diff.companion_behind(waiting)?;
    let (explanation, file) = (&companion.explanation, crate::units::shortened(&companion.file, 40));
    let wording = wording(explanation.measure, diff.outcome.unit.as_deref(), true);
    let (first, who) =
        (explanation.findings.first()?, companion.target.as_deref().unwrap_or("the other process"));
    let who = if waiting.theme == Theme::Replica { "the replica" } else { who };
    let evidence = wording.evidence(first).map(|clause| format!(": {clause}")).unwrap_or_default();
    let clause = format!("on {who} ({file}) the time goes to {}{evidence}", wording.subject(first));
    Some(Elsewhere { owner: who, clause, finding: first })
}

/// It names no cause.
fn unchanged(diff: &Diff, opening: String) -> String {
    let outcome = &diff.outcome;
    let unit = singular(outcome.unit.as_deref().unwrap_or("operations"));
    let reservation = super::findings::reservation(outcome);
    let seen = match (&diff.explanation, diff.cpu_per_op) {
        (None, _) => None,
        (_, Some(cpu))
            if cpu.verdict.differs()
                && let Some(moved) = cpu.change =>
        {
            Some(format!(
                "CPU time per {unit} moved by {}, but nothing in the server's work stands out.",
                change(moved)
            ))
        }
        _ if outcome.primary.is_some_and(|it| it.loss().abs() >= LARGE_CHANGE) => {
            Some("No cause stands out from what chance gives.".into())
        }
        _ => Some("Nothing changed in the server's work or waits beyond what chance gives.".into()),
    };
    let next = match words::few_settings(&diff.settings) {
        Some(settings) if reservation.is_none() => Some(settings),
        _ if outcome.verdict == Verdict::Same => None,
        _ if outcome.primary.is_none() => Some(words::no_speed(diff.unlike.as_ref())),
        _ => reservation.or(Some(super::findings::next_step(outcome))),
    };
    words::within_limit(&Vec::from_iter([Some(opening + "."), seen, next].into_iter().flatten()).join(" "))
}

pub fn report(report: &Report) -> String {
    if let Some(answer) = broken(&report.broken) {
        return answer;
    }
    let load = report.throughput.as_ref();
    let unit = load.map(|load| load.unit.as_str());
    let speed = load.map(|load| format!("{} {}", number(load.mean), rate_unit(&load.unit)));
    let lost = load.map(|load| load.lost_in_dips).filter(|lost| *lost >= COSTLY_DIPS);
    let worst = report.dips.iter().max_by(|one, other| one.lost().total_cmp(&other.lost()));
    if let (Some(lost), Some(speed), Some(dip)) = (lost, &speed, worst)
        && let Some(measure) = dip.measure.filter(|_| dip.findings.first().is_some_and(|it| it.change > 0.0))
    {
        let opening = format!(
            "At {speed}, dips lose {} of the work, the worst at {}",
            percent(lost),
            clock(dip.start_s)
        );
        return story(opening, "the time added there", &dip.findings, wording(measure, unit, true)).tell();
    }
    let dips = lost.map(|lost| format!("Dips lose {} of the work.", percent(lost)));
    let Some(budget) = report.budget.as_ref().filter(|budget| !budget.findings.is_empty()) else {
        let ran = speed.map_or("No throughput was fed.".into(), |speed| format!("The load ran at {speed}."));
        let why = match &report.budget {
            Some(_) => "The target did no work to speak of.",
            None if report.ticks.is_empty() => NO_HOST,
            None => NO_TARGET,
        };
        return Vec::from_iter([Some(ran), dips, Some(why.into())].into_iter().flatten()).join(" ");
    };
    let (total, speed) = (amount(budget.measure, budget.after), speed.unwrap_or_default());
    let opening = match budget.measure {
        Measure::TimePerUnit => {
            format!("At {speed} each {} takes {total}", singular(unit.unwrap_or_default()))
        }
        Measure::Latency => format!("At a fixed {speed} mean latency is {total}"),
        Measure::Elapsed => format!("The job takes {total}"),
        Measure::BusyThreads => format!("On average {total} are busy"),
    };
    Story {
        closing: dips,
        ..story(opening, "the time", &budget.findings, wording(budget.measure, unit, false))
    }
    .tell()
}

fn dip_opening(dip: &Dip) -> String {
    let (at, length) = (clock(dip.start_s), clock(dip.seconds()));
    match dip.outage_s.filter(|seconds| *seconds >= 0.95 * dip.seconds()) {
        Some(_) => format!("Work stops at {at} for {length}"),
        None => format!("Throughput dips by {} at {at} for {length}", percent(dip.depth)),
    }
}

fn of_dips(opening: String, measure: Option<Measure>, findings: &[Finding], unit: Option<&str>) -> String {
    match measure.filter(|_| findings.iter().all(|it| it.change > 0.0) && !findings.is_empty()) {
        Some(measure) => story(opening, "the added time", findings, wording(measure, unit, true)).tell(),
        None if measure.is_some() => {
            format!("{opening}. The server's threads were held up no more than before it.")
        }
        None => format!(
            "{opening}. Its cause is not known: only the worst dips of a recording with thread time get one."
        ),
    }
}

pub fn dip(dip: &Dip, unit: Option<&str>) -> String {
    of_dips(dip_opening(dip), dip.measure, &dip.findings, unit)
}

pub fn dip_group(group: &DipGroup, unit: Option<&str>) -> String {
    let opening =
        format!("Throughput dips by {} every {}", percent(group.median_depth), clock(group.every_s));
    of_dips(opening, group.measure, &group.findings, unit)
}

pub fn shared_dip(SharedDip { dip, hosts }: &SharedDip) -> String {
    let seen = match hosts.first() {
        Some(host) => format!(
            "In {}, {} more threads were held up by {}",
            host.file,
            number(host.cause.change),
            host.cause.cause.name()
        ),
        None => "No recording shows more threads held up than just before".into(),
    };
    words::within_limit(&format!("{}. {seen}.", dip_opening(dip)))
}

pub fn hosts(hosts: &Hosts) -> String {
    let worst = hosts.dips.iter().max_by(|one, other| one.dip.lost().total_cmp(&other.dip.lost()));
    let load = hosts.throughput.as_ref();
    let ran = load.map_or("No throughput was fed.".into(), |it| {
        format!("The load ran at {} {}.", number(it.mean), rate_unit(&it.unit))
    });
    let costs = hosts.hosts.iter().filter_map(|host| Some((&host.file, host.cpu_per_op_s?)));
    let costliest =
        costs.max_by(|one, other| one.1.total_cmp(&other.1)).zip(load).map(|((file, seconds), load)| {
            format!(
                "The target of {file} uses the most CPU time, {} per {}.",
                duration(seconds),
                singular(&load.unit)
            )
        });
    let rest = worst.map(shared_dip).or(costliest).map(|text| format!(" {text}")).unwrap_or_default();
    broken(&hosts.broken).unwrap_or_else(|| words::within_limit(&(ran + &rest)))
}
