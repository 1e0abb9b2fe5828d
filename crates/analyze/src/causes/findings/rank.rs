//! Picks the themes that are worth a sentence, and joins each to its evidence.

use super::finding::{Detail, Finding, Theme};
use super::themes::{self, Totals};
use super::{advice, counters, cpu, detail, settings};
use crate::causes::compared::Compared;
use crate::causes::evidence::Evidence;
use crate::causes::statements::Statements;
use crate::{Activity, Cause};
use crate::{host, server};
use hostprof_known::counters::Topic;

const MOST_FINDINGS: usize = 2;
/// A theme with a smaller share is not looked into.
const LEAST_SHARE: f64 = 0.04;
/// The weight from which a second finding is named.
const LEAST_WEIGHT: f64 = 0.15;
/// Waits that are this many times as long as on the other side...
const SURE_FACTOR: f64 = 3.0;
/// ...and differ by this share of all the time are no accident.
const SURE_SHARE: f64 = 0.05;

/// A replica's delay varies less than a disk's or a lock's.
const SURE_FACTOR_OF_REPLICA: f64 = 1.5;
/// Groups of commits wax and wane by less than this factor.
const MORE_WAITS: f64 = 1.7;
/// A neighbour that only one side has is no accident if it takes this share of all the time.
const NEW_NEIGHBOUR: f64 = 0.07;

/// The likeliest first. They are of what moved the way that the whole did.
pub fn rank(
    compared: &Compared,
    causes: &[(Cause, &[Evidence])],
    statements: Option<&Statements>,
) -> Vec<Finding> {
    let direction = (compared.difference.after - compared.difference.before).signum();
    let mut themes = themes::of_waits(compared, direction);
    cpu::add(&mut themes, compared, direction);
    themes::join_kin(&mut themes, direction);
    themes.retain(|_, totals| totals.change() * direction > 0.0);
    let moved: f64 = themes.values().map(Totals::change).sum();
    let is_change = compared.before.budget.runs > 0;
    let differing =
        if is_change { host::settings_diff(compared.before.spans, compared.after.spans) } else { Vec::new() };

    let server = is_change.then(|| server::compare(compared.before.spans, compared.after.spans));

    let finding = |(theme, totals): (Theme, Totals)| {
        let (cause, _) = totals
            .causes
            .iter()
            .max_by(|one, other| (one.1 * direction).total_cmp(&(other.1 * direction)))?;
        let evidence = causes.iter().find(|(of, _)| of == cause).map_or(&[][..], |(_, it)| it);
        let mut finding = Finding {
            is_sure: is_change && is_sure(&theme, &totals, compared),
            theme,
            cause: *cause,
            change: totals.change(),
            share: Some(totals.change() / moved).filter(|share| *share >= LEAST_SHARE)?,
            also: totals.also,
            meanwhile: None,
            statement: None,
            detail: None,
            counter: None,
            index: None,
            settings: Vec::new(),
            advice: None,
        };
        finding.meanwhile = detail::meanwhile(&finding, compared);
        finding.statement = detail::statement(&finding, compared, statements, evidence);
        finding.detail = detail::detail(&finding, compared, evidence);
        if let Some(server) = &server {
            finding.counter = counters::counter(&finding, &server.counters);
            finding.index = counters::index(&finding, &server.indexes);
        }
        // A checkpoint slows commits through the full-page images that follow it, however short it is itself.
        let topic = finding.counter.as_ref().and_then(|it| it.topic);
        if finding.theme == Theme::CommitSyncs && direction > 0.0 && topic == Some(Topic::FullPageImage) {
            finding.meanwhile.get_or_insert(Activity::Checkpoint);
        }
        let is_new = finding.statement.as_ref().is_some_and(|it| it.is_new);
        let counts_more = finding.counter.as_ref().is_some_and(|it| {
            !it.is_level && it.before.max(it.after) > SURE_FACTOR * it.before.min(it.after)
        });
        finding.is_sure |= finding.index.is_some() || is_new || (counts_more && finding.cause == Cause::Cpu);
        finding.settings = settings::bearing_on(&finding, &differing, evidence);
        let is_large =
            finding.change.abs() >= SURE_SHARE * compared.difference.before.min(compared.difference.after);
        finding.is_sure |= is_change && is_large && is_corroborated(&finding);
        finding.advice = advice::advice(&finding, compared).filter(|_| direction > 0.0);
        Some(finding)
    };
    let mut findings = Vec::from_iter(themes.into_iter().filter_map(finding));
    // More of one kind of work makes all the rest dearer, through the caches.
    let names_work = findings.iter().any(|it| {
        it.cause == Cause::Cpu && it.theme != Theme::Cpu && (it.is_sure || it.share > 0.5 || !is_change)
    });
    findings.retain(|it| !(names_work && it.theme == Theme::Cpu));
    let weight = |finding: &Finding| if is_change { weight(finding) } else { finding.share };
    findings.sort_by(|one, other| weight(other).total_cmp(&weight(one)));
    findings.truncate(MOST_FINDINGS);
    // Beside a cause that is sure, one that may be chance only distracts.
    if let [first, second] = &findings[..]
        && (weight(second) < LEAST_WEIGHT
            || (first.is_sure && (!second.is_sure || follows_from(second, first))))
    {
        findings.pop();
    }
    findings
}

/// Another session's work shows in the server's counters and background threads too.
fn follows_from(effect: &Finding, cause: &Finding) -> bool {
    matches!(cause.detail, Some(Detail::Session { .. }))
        && matches!(effect.theme, Theme::Cpu | Theme::Function(_))
}

/// A share counts for more where a second kind of evidence agrees, and for less where any two runs differ.
fn weight(finding: &Finding) -> f64 {
    let has_culprit = matches!(&finding.detail, Some(Detail::Blocked(it)) if !it.blocker.load)
        || finding.is_sure
            && matches!(
                finding.detail,
                Some(Detail::Process(_) | Detail::Session { .. } | Detail::SharedDisk { .. })
            );
    // Another program may only have passed by, whereas a setting that differs was changed on purpose.
    let may_pass_by = finding.settings.is_empty() && matches!(finding.detail, Some(Detail::Process(_)));
    finding.share
        * match (finding.is_sure, !finding.settings.is_empty() || finding.index.is_some() || has_culprit) {
            (true, true) if may_pass_by => 1.5,
            (true, true) => 2.5,
            (true, false) | (false, true) => 1.0,
            (false, false) => 0.5,
        }
}

/// Something besides its time says that it changed.
fn is_corroborated(finding: &Finding) -> bool {
    !finding.settings.is_empty()
        || match &finding.detail {
            Some(Detail::Blocked(it)) => !it.blocker.load,
            Some(Detail::File { waits, .. }) => {
                matches!(waits.sides[..], [before, after] if before.max(after) > MORE_WAITS * before.min(after))
            }
            Some(Detail::SharedDisk { .. }) => true,
            Some(Detail::Host(_)) => finding.theme == Theme::Cpu,
            _ => false,
        }
}

fn is_sure(theme: &Theme, totals: &Totals, compared: &Compared) -> bool {
    let sides = [totals.before, totals.before + totals.change()];
    let (less, more) = (sides[0].min(sides[1]), sides[0].max(sides[1]));
    let whole = compared.difference.before.min(compared.difference.after);
    let waits: f64 =
        totals.causes.iter().filter(|(cause, _)| **cause != Cause::Cpu).map(|(_, it)| it.abs()).sum();
    match theme {
        Theme::Activity(activity) if totals.stands_out && !activity.is_routine() => true,
        Theme::Function(name) => compared
            .cpu
            .callers
            .iter()
            .any(|it| it.name == *name && it.change.abs() >= 2.0 * SURE_SHARE * compared.cpu.before),
        // A shared host gives any run any amount of these.
        Theme::Cause(Cause::Steal | Cause::Client | Cause::Unexplained) => false,
        Theme::Replica => waits >= SURE_SHARE * whole && more >= SURE_FACTOR_OF_REPLICA * less,
        Theme::Cause(Cause::Neighbour) => detail::new_neighbours(compared, totals.change().signum())
            .any(|(_, time)| time >= NEW_NEIGHBOUR * whole),
        _ => waits >= SURE_SHARE * whole && more >= SURE_FACTOR * less,
    }
}
