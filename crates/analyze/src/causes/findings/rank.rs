//! Picks the themes that are worth a sentence, and joins each to its evidence.

use super::finding::{Detail, Finding, Theme};
use super::host_speed::{self, HostSpeed};
use super::themes::{self, Totals};
use super::{advice, counters, cpu, detail, neighbours, settings};
use crate::budget::Measure;
use crate::causes::compared::Compared;
use crate::causes::evidence::Evidence;
use crate::causes::statements::Statements;
use crate::host::{self, SettingChange};
use crate::server::{self, IndexChange, ServerDiff};
use crate::{Activity, Cause};
use hostprof_known::counters::Topic;

const MOST_FINDINGS: usize = 2;
/// A theme with a smaller share is not looked into.
const LEAST_SHARE: f64 = 0.04;
/// The weight from which a second finding is named.
const LEAST_WEIGHT: f64 = 0.15;
/// A finding under this share of another with the same setting is a side effect.
const SIDE_EFFECT: f64 = 1.0 / 3.0;
/// Waits that are this many times as long as on the other side...
const SURE_FACTOR: f64 = 3.0;
/// ...and differ by this share of all the time are no accident.
const SURE_SHARE: f64 = 0.05;

/// The client's time is an estimate, which takes up the errors of all the rest.
const SURE_SHARE_OF_CLIENT: f64 = 0.2;
/// A replica's delay varies less than a disk's or a lock's.
const SURE_FACTOR_OF_REPLICA: f64 = 1.5;
/// Groups of commits wax and wane by less than this factor.
const MORE_WAITS: f64 = 1.7;

/// All that findings are drawn from.
pub struct Sources<'a> {
    compared: &'a Compared<'a>,
    causes: &'a [(Cause, &'a [Evidence])],
    statements: Option<&'a Statements>,
    differing: Vec<SettingChange>,
    /// None in the breakdown of one run.
    server: Option<ServerDiff>,
}

impl<'a> Sources<'a> {
    pub fn of(
        compared: &'a Compared<'a>,
        causes: &'a [(Cause, &'a [Evidence])],
        statements: Option<&'a Statements>,
    ) -> Self {
        let (before, after) = (compared.before.spans, compared.after.spans);
        let mut differing = if before.is_empty() { Vec::new() } else { host::settings_diff(before, after) };
        differing.retain(|it| !it.is_location());
        let server = (!before.is_empty()).then(|| server::compare(before, after));
        Self { compared, causes, statements, differing, server }
    }

    /// The likeliest first. `direction` is 1 for what grew, and −1 for what shrank.
    pub fn rank(&self, direction: f64) -> Vec<Finding> {
        let mut themes = themes::of_waits(self.compared, direction);
        cpu::add(&mut themes, self.compared, direction);
        // Most of a scan's time is in its filter, and in a stripped server the scan's own frames may have no names.
        if self.counts_more(Topic::Scan, direction) {
            themes::count_as(&mut themes, Activity::Expressions, Activity::TableScan, direction);
        }
        // A parallel worker starts up as a connection does.
        let [_, side] = self.compared.less_and_more(direction);
        let has_counters =
            self.server.as_ref().is_some_and(|it| !it.lacks_counters.before && !it.lacks_counters.after);
        if side.facts.share_of(Activity::ParallelQuery) > 0.0
            && has_counters
            && !self.counts_more(Topic::Connect, direction)
        {
            themes::count_as(&mut themes, Activity::Connecting, Activity::ParallelQuery, direction);
        }
        themes::join_kin(&mut themes, direction);
        themes.retain(|_, totals| totals.change() * direction > 0.0);
        let moved: f64 = themes.values().map(Totals::change).sum();
        let is_change = self.server.is_some();

        let large = themes.into_iter().filter(|(_, totals)| totals.change() / moved >= LEAST_SHARE);
        let mut findings =
            Vec::from_iter(large.filter_map(|(theme, totals)| self.finding(theme, totals, moved)));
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

    /// A slower host is no explanation where something was changed on purpose.
    pub fn host_speed(&self, findings: &[Finding]) -> Option<HostSpeed> {
        let is_same_setup = self.differing.is_empty() && self.server.as_ref()?.indexes.is_empty();
        is_same_setup.then(|| host_speed::of(self.compared, findings))?
    }

    fn counts_more(&self, topic: Topic, direction: f64) -> bool {
        let mut counters = self.server.iter().flat_map(|it| &it.counters);
        counters.any(|it| it.topic == Some(topic) && (it.after - it.before) * direction > 0.0)
    }

    /// `moved` is the change of all the themes that moved its way.
    fn finding(&self, theme: Theme, totals: Totals, moved: f64) -> Option<Finding> {
        let (compared, direction, is_change) = (self.compared, moved.signum(), self.server.is_some());
        let (cause, _) = totals
            .causes
            .iter()
            .max_by(|one, other| (one.1 * direction).total_cmp(&(other.1 * direction)))?;
        let evidence = self.causes.iter().find(|(of, _)| of == cause).map_or(&[][..], |(_, it)| it);
        let mut finding = Finding {
            is_sure: is_change && is_sure(&theme, &totals, compared),
            theme,
            cause: *cause,
            change: totals.change(),
            share: totals.change() / moved,
            also: totals.also,
            meanwhile: None,
            statement: None,
            detail: None,
            counter: None,
            index: None,
            more_indexes: 0,
            session: None,
            settings: Vec::new(),
            advice: None,
        };
        finding.meanwhile = detail::meanwhile(&finding, compared);
        finding.statement = detail::statement(&finding, compared, self.statements, evidence);
        finding.detail = detail::detail(&finding, compared, evidence);
        if let Some(server) = &self.server {
            finding.counter = counters::counter(&finding, &server.counters);
            finding.index = counters::index(&finding, &server.indexes);
            let is_sibling = |it: &&IndexChange| {
                finding
                    .index
                    .as_ref()
                    .is_some_and(|own| (own.change, &own.table) == (it.change, &it.table) && own != *it)
            };
            finding.more_indexes = server.indexes.iter().filter(is_sibling).count();
        }
        // A checkpoint slows commits through the full-page images that follow it, however short it is itself.
        if finding.theme == Theme::CommitSyncs
            && direction > 0.0
            && finding.topic() == Some(Topic::FullPageImage)
        {
            finding.meanwhile.get_or_insert(Activity::Checkpoint);
        }
        // A generator that is short of CPU time makes much of any change in the host's speed.
        finding.is_sure &= !matches!(finding.detail, Some(Detail::Generator(_)));
        let is_new = finding.statement.as_ref().is_some_and(|it| it.is_new);
        let counts_more = finding.counter.as_ref().is_some_and(|it| {
            !it.is_level && it.before.max(it.after) > SURE_FACTOR * it.before.min(it.after)
        });
        finding.is_sure |= finding.index.is_some() || is_new || (counts_more && finding.cause == Cause::Cpu);
        finding.settings = settings::bearing_on(&finding, &self.differing, evidence);
        // A setting for these applies to every statement, so the commonest would be blamed.
        if matches!(finding.theme, Theme::Activity(Activity::Parsing | Activity::Compression))
            && !finding.settings.is_empty()
        {
            finding.statement = None;
        }
        finding.session = neighbours::session(&finding, compared);
        let is_large =
            finding.change.abs() >= SURE_SHARE * compared.difference.before.min(compared.difference.after);
        finding.is_sure |= is_change && is_large && is_corroborated(&finding);
        finding.advice = advice::advice(&finding, compared).filter(|_| direction > 0.0);
        Some(finding)
    }
}

/// Another session's work shows in the server's counters and background threads too, and one setting has
/// many small effects besides its main one.
fn follows_from(effect: &Finding, cause: &Finding) -> bool {
    let is_of_session = matches!(cause.detail, Some(Detail::Session { .. }))
        && matches!(effect.theme, Theme::Cpu | Theme::Function(_));
    let is_of_setting = effect.settings.first().is_some_and(|it| cause.settings.contains(it));
    // A session that holds a lock also takes some CPU time meanwhile.
    let is_of_blocker = matches!((&cause.detail, &effect.detail),
        (Some(Detail::Blocked(blocked)), Some(Detail::Session { client, .. })) if blocked.blocker.client.as_ref() == Some(client));
    is_of_session || is_of_blocker || (is_of_setting && effect.share < cause.share * SIDE_EFFECT)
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
        Theme::Program(_) => true,
        Theme::Function(name) => compared
            .cpu
            .callers
            .iter()
            .any(|it| it.name == *name && it.change.abs() >= 2.0 * SURE_SHARE * compared.cpu.before),
        // A shared host gives any run any amount of these.
        Theme::Cause(Cause::Steal | Cause::Unexplained) => false,
        // At a fixed rate it includes the generator's backlog, which any hiccup of the host multiplies.
        Theme::Cause(Cause::Client) => {
            compared.difference.measure == Measure::TimePerUnit
                && waits >= SURE_SHARE_OF_CLIENT * whole
                && more >= SURE_FACTOR * less
        }
        Theme::Replica => waits >= SURE_SHARE * whole && more >= SURE_FACTOR_OF_REPLICA * less,
        Theme::Cause(Cause::Neighbour) => {
            neighbours::has_large_newcomer(compared, totals.change().signum(), whole)
        }
        _ => waits >= SURE_SHARE * whole && more >= SURE_FACTOR * less,
    }
}
