//! Gives each host log its interval and its place beside the benchmark, and says what was assumed.

use super::interval;
use super::line_up::{self, Method, Period, Place};
use super::log::Log;
use super::options::HostOptions;
use crate::stamp::Stamp;
use anyhow::Context;

pub struct PlacedLog {
    pub log: Log,
    pub interval_s: f64,
    /// One for each period.
    pub places: Vec<Place>,
    /// Why the interval is what it is, for a log with no times.
    interval_reason: Option<&'static str>,
}

pub fn place(logs: Vec<Log>, periods: &[Period], options: &HostOptions) -> anyhow::Result<Vec<PlacedLog>> {
    let known = Vec::from_iter(logs.iter().filter_map(|log| {
        Some((log.most_reports(), log.stamped_interval_s().or(interval::from_figures(log))?))
    }));
    let mut placed = Vec::from_iter(logs.into_iter().map(|log| timed(log, &known, periods, options)));
    let mut best_match: Option<(f64, usize)> = None;
    for (index, it) in placed.iter_mut().enumerate() {
        let fit = it.find_places(periods, options)?;
        if it.log.first_stamp.is_some() && fit > best_match.map_or(0.0, |(best, _)| best) {
            best_match = Some((fit, index));
        }
    }
    follow_twins(&mut placed);
    // Logs with clocks keep their places relative to each other, and follow the one that is placed best.
    let stamped = |method| {
        placed
            .iter()
            .enumerate()
            .filter(move |(_, it)| it.log.first_stamp.is_some() && it.places[0].1 == method)
    };
    let leader = (best_match.map(|(_, index)| index))
        .or_else(|| Some(stamped(Method::Twin).next()?.0))
        .or_else(|| Some(stamped(Method::Assumed).max_by_key(|(_, it)| it.places[0].0 as i64 % 86_400)?.0));
    if let Some(leader) = leader {
        follow_clock(&mut placed, leader, periods);
    }
    follow_twins(&mut placed);
    Ok(placed)
}

/// A place that follows an assumed one is an assumption too.
fn follow_clock(logs: &mut [PlacedLog], leader: usize, periods: &[Period]) {
    let is_unix = logs[leader].log.first_stamp.is_some_and(|stamp| stamp.is_unix);
    let lead = logs[leader].places.clone();
    for (_, it) in logs.iter_mut().enumerate().filter(|(index, _)| *index != leader) {
        for ((place, (seconds, method)), period) in it.places.iter_mut().zip(&lead).zip(periods) {
            let found =
                line_up::by_clocks(&it.log, Stamp { seconds: seconds.round(), is_unix }, period.seconds());
            if let Some((at_s, _)) = found.filter(|_| !matches!(place.1, Method::Given | Method::Clocks(_))) {
                let method = if *method == Method::Assumed { Method::Assumed } else { Method::OtherLog };
                *place = (at_s + seconds - seconds.round(), method);
            }
        }
    }
}

/// Gives each log that has only an assumed place that of another log of its length.
fn follow_twins(logs: &mut [PlacedLog]) {
    let is_placed = |it: &PlacedLog| it.places.iter().any(|(_, method)| *method != Method::Assumed);
    let known =
        Vec::from_iter(logs.iter().filter(|it| is_placed(it)).map(|it| (it.log.span_s(), it.places.clone())));
    for it in logs.iter_mut().filter(|it| !is_placed(it)) {
        let (from_s, to_s) = it.log.span_s();
        let is_as_long =
            |(start_s, end_s): (f64, f64)| (end_s - start_s - (to_s - from_s)).abs() <= 2.0 * it.interval_s;
        if let Some(((start_s, _), places)) = known.iter().find(|(span, _)| is_as_long(*span)) {
            it.places = places.iter().map(|(at_s, _)| (from_s + at_s - start_s, Method::Twin)).collect();
        }
    }
}

/// `known` are the numbers of reports and the intervals of the logs that show theirs.
fn timed(mut log: Log, known: &[(usize, f64)], periods: &[Period], options: &HostOptions) -> PlacedLog {
    let (stamped_s, reports) = (log.stamped_interval_s(), log.most_reports());
    let twin = known.iter().find(|(count, _)| count.abs_diff(reports) <= 2 + reports / 20);
    let (interval_s, interval_reason) = (stamped_s.map(|seconds| (seconds, None)))
        .or(options.interval_s.map(|seconds| (seconds, Some("as given"))))
        .or(interval::from_figures(&log).map(|seconds| (seconds, Some("as its figures show"))))
        .or(twin.map(|(_, seconds)| (*seconds, Some("like another log of its length"))))
        .unwrap_or_else(|| (interval::guess(&mut log, periods), Some("a guess (--host-interval sets it)")));
    log.set_spans(interval_s, stamped_s.is_some());
    PlacedLog { log, interval_s, places: Vec::new(), interval_reason }
}

impl PlacedLog {
    /// Returns how well the host's activity matched the throughput, or 0 where that was not used.
    fn find_places(&mut self, periods: &[Period], options: &HostOptions) -> anyhow::Result<f64> {
        let (log, mut best_fit) = (&self.log, 0.0);
        let (mut earliest_s, end_s) = log.span_s();
        let mut remaining_s: f64 = periods.iter().map(Period::seconds).sum();
        for period in periods {
            let given_s = options.lead_s.filter(|_| self.places.is_empty());
            let place = match (
                given_s,
                period.stamp.filter(|_| log.first_stamp.is_some() && options.lead_s.is_none()),
            ) {
                (Some(lead_s), _) => (earliest_s + lead_s, Method::Given),
                (None, Some(stamp)) => {
                    let (at_s, hours) = line_up::by_clocks(log, stamp, period.seconds()).with_context(|| {
                        format!(
                            "by their clocks, {} does not cover the benchmark; if a clock was wrong, say with \
                             --host-lead how long before the benchmark the log began",
                            log.name
                        )
                    })?;
                    (at_s, Method::Clocks(hours))
                }
                (None, None) => {
                    let found =
                        line_up::by_activity(log, self.interval_s, period, (earliest_s, end_s - remaining_s));
                    best_fit = found.map_or(best_fit, |(_, fit)| fit.max(best_fit));
                    found.map_or((earliest_s, Method::Assumed), |(at_s, _)| (at_s, Method::Activity))
                }
            };
            (earliest_s, remaining_s) = (place.0 + period.seconds(), remaining_s - period.seconds());
            self.places.push(place);
        }
        Ok(best_fit)
    }

    /// How the log was lined up, and what of the benchmark it misses.
    pub fn account(&self, periods: &[Period]) -> String {
        let ((from_s, to_s), (at_s, method)) = (self.log.span_s(), self.places[0]);
        let lead = match ((at_s - from_s) * 10.0).round() / 10.0 {
            0.0 => "with the benchmark".into(),
            lead_s @ 0.0.. => format!("{lead_s} s before the benchmark"),
            lead_s => format!("{} s after the benchmark", -lead_s),
        };
        let mut text = format!("{} ({}) ", self.log.name, self.log.tool);
        text += &match method {
            Method::Given => format!("starts {lead}, as given"),
            Method::Clocks(0.0) => format!("starts {lead}, by their clocks"),
            Method::Clocks(hours) => format!(
                "starts {lead}, by their clocks, whose zones are taken to differ by {} h",
                hours.abs()
            ),
            Method::Activity => {
                format!("starts {lead}, where the host's activity follows the throughput best")
            }
            Method::OtherLog => format!("starts {lead}, by its clock and that of another host log"),
            Method::Twin => format!("is taken to start {lead}, like another host log of its length"),
            Method::Assumed => format!(
                "is assumed to start {lead}, since no clock or activity lines them up (--host-lead sets its start)"
            ),
        };
        if let Some(reason) = self.interval_reason {
            text += &format!(
                ". It has no timestamps, and is taken to report every {} s, {reason}",
                self.interval_s
            );
        }
        let guessed = self.places[1..].iter().filter(|(_, method)| *method == Method::Assumed).count();
        if guessed > 0 {
            text += &format!(". Of the later runs, {guessed} are assumed to follow without a pause");
        }
        let covered = |((at_s, _), period): (&Place, &Period)| {
            ((at_s + period.seconds()).min(to_s) - at_s.max(from_s)).max(0.0)
        };
        let share = self.places.iter().zip(periods).map(covered).sum::<f64>()
            / periods.iter().map(Period::seconds).sum::<f64>();
        if share < 0.9 {
            text += &format!(". It covers only {:.0}% of the benchmark", share * 100.0);
        }
        if self.log.damaged_rows > 0 {
            text += &format!(". Of its rows, {} could not be read", self.log.damaged_rows);
        }
        text
    }
}
