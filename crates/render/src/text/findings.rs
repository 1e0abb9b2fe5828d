//! What a diff found, in sentences: how the runs went, how far to trust the verdict, and the gate.

use super::{breaks, percentiles, rounds, side_name};
use crate::units::{clock, counted, number, percent, rate_unit};
use crate::words;
use hostprof_analyze::Which;
use hostprof_analyze::results::{
    Basis, Diff, Figure, Ground, LevelChange, Outcome, Regression, Reservation, Verdict,
};

/// A side gets this many sentences on its changes of level.
const MOST_LEVEL_CHANGES: usize = 2;

/// Such as `falls from 1,000 to 300 tps at 30 s`.
pub fn level_change(change: &LevelChange, unit: &str) -> String {
    let LevelChange { start_s, end_s, from, to } = *change;
    let when = match start_s < end_s {
        true => format!("between {} and {}", clock(start_s), clock(end_s)),
        false => format!("at {}", clock(start_s)),
    };
    let verb = if to < from { "falls" } else { "rises" };
    format!("{verb} from {} to {} {} {when}", number(from), number(to), rate_unit(unit))
}

/// Cliffs, decays and a slow warm-up, which a mean does not show.
pub fn level_changes(diff: &Diff) -> Vec<String> {
    let mut sentences = Vec::new();
    for (which, side) in diff.sides().each() {
        let changes = side.runs.iter().filter_map(|run| Some((run, run.throughput.as_ref()?))).flat_map(
            |(run, load)| {
                let file = if side.runs.len() > 1 {
                    format!(" (run {} of {})", load.run, run.file)
                } else {
                    String::new()
                };
                let sentence =
                    move |change| format!("{}{file} {}.", side_name(which), level_change(change, &load.unit));
                load.level_changes.iter().map(sentence)
            },
        );
        sentences.extend(changes.take(MOST_LEVEL_CHANGES));
    }
    if let Some((warm_up, slower)) = diff.outcome.warm_up.and_then(|it| Some((it, it.slower?))) {
        let (slow_s, other_s) = match slower {
            Which::Before => (warm_up.settles_s.before, warm_up.settles_s.after),
            Which::After => (warm_up.settles_s.after, warm_up.settles_s.before),
        };
        let other =
            if other_s > 0.0 { format!("takes {}", clock(other_s)) } else { "starts at its level".into() };
        sentences.push(format!(
            "{} warms up much more slowly: it takes {} to reach its level, and the other side {other}.",
            side_name(slower),
            clock(slow_s)
        ));
    }
    sentences
}

/// Sentences that say how far the verdict may be trusted.
pub fn reading(diff: &Diff) -> Vec<String> {
    let outcome = &diff.outcome;
    if outcome.verdict == Verdict::Broken {
        return vec![
            "A broken run proves nothing about speed. The figures cover only what was reported.".into(),
        ];
    }
    let Some((mean, level)) = outcome.primary.zip(outcome.primary_level) else {
        return vec![format!("{} The figures are rates.", words::no_speed(diff.unlike.as_ref()))];
    };
    let margin = percent(outcome.gate.margin).replace(".0%", "%");
    let figure = match outcome.judged_by {
        Some(Figure::Latency) => {
            let tail = outcome.tail.as_ref().filter(|_| outcome.verdict.differs() && !mean.verdict.differs());
            let tail = tail.filter(|it| it.comparison.verdict == outcome.verdict);
            let decisive =
                tail.map(|it| format!(", where the tail decides ({})", percentiles::name_of_change(it)));
            Some(format!(
                "The load has a fixed rate, so the verdict is on latency{}.",
                decisive.unwrap_or_default()
            ))
        }
        Some(Figure::Elapsed) => {
            Some("There is no feed, so the verdict is on the job's elapsed time.".into())
        }
        Some(Figure::Throughput) | None => None,
    };
    let has_dips = outcome.stalls.is_some() || outcome.latency_with_dips.is_some();
    let outside = if has_dips { " outside the dips" } else { "" };
    let strength = match (outcome.verdict, mean.interval) {
        (_, None) if mean.is_vague && mean.basis == Basis::Rounds => None,
        (_, None) if mean.is_vague => Some("The runs vary too much for an interval to say anything.".into()),
        (_, None) => Some(format!(
            "Each side has a single figure, so there is no interval. A change counts only if it passes {}, which is twice the spread assumed between runs.",
            percent(2.0 * outcome.gate.spread)
        )),
        _ if outcome.reservation.is_some() => reservation(outcome),
        (Verdict::Same, _) => Some(format!("The 95% interval{outside} lies within ±{margin}.")),
        (Verdict::Inconclusive, _) if level.verdict == Verdict::Inconclusive => {
            Some(format!("The 95% interval{outside} shows neither a change of {margin} nor the lack of one."))
        }
        (Verdict::Inconclusive, _) => Some("The dips leave the overall change in doubt.".into()),
        _ if !mean.verdict.differs()
            && outcome.tail.as_ref().is_some_and(|it| it.comparison.verdict.differs()) =>
        {
            None
        }
        (Verdict::Slower | Verdict::Faster, _) if has_dips && level.verdict == Verdict::Inconclusive => {
            Some("The verdict counts the dips. Outside them, the change may be chance.".into())
        }
        (Verdict::Slower, _) if has_dips && level.verdict != Verdict::Slower => {
            Some("After is slower because of its dips.".into())
        }
        (Verdict::Faster, _) if has_dips && level.verdict != Verdict::Faster => {
            Some("After is faster because it loses less in dips.".into())
        }
        _ => None,
    };
    let more_runs = "three or more interleaved runs a side to --before and --after";
    let basis = match mean.basis {
        Basis::WithinRun if outcome.verdict.differs() => {
            format!("One run a side shows that these runs differed. To credit a change, give {more_runs}.")
        }
        Basis::WithinRun => format!(
            "With one run a side this holds for these two runs only. To learn more, give {more_runs}."
        ),
        Basis::Rounds => outcome.rounds.as_ref().map(rounds::reading).unwrap_or_default(),
        Basis::PairedRuns => format!(
            "{} a side, made in turns; each pair is one observation.",
            counted(diff.before.runs.len(), "run")
        ),
        Basis::BetweenRuns => format!(
            "{} before and {} after; each run is one observation.",
            counted(diff.before.runs.len(), "run"),
            diff.after.runs.len()
        ),
    };
    // The answer may have no room for this.
    let knows_rest =
        outcome.more_runs.is_some() || outcome.rounds.as_ref().is_some_and(|it| it.more_seconds.is_some());
    [figure, strength, Some(basis), knows_rest.then(|| next_step(outcome))].into_iter().flatten().collect()
}

/// What would settle an inconclusive verdict.
pub fn next_step(outcome: &Outcome) -> String {
    match (&outcome.rounds, outcome.more_runs) {
        (Some(rounds), _) => rounds::next_step(rounds),
        (_, Some(runs)) => {
            format!("About {} a side would settle it, or `hostprof ab` sooner.", counted(runs, "more run"))
        }
        _ => "To be surer, run longer, or let `hostprof ab` repeat the two sides in turns.".into(),
    }
}

pub fn reservation(outcome: &Outcome) -> Option<String> {
    let flaw = match outcome.reservation? {
        Reservation::LosesMoreInDips => {
            let stalls = outcome.stalls?;
            format!("loses {} of its work in dips against {}", percent(stalls.after), percent(stalls.before))
        }
        Reservation::FailsMore => {
            let errors = outcome.errors?;
            format!("fails {} of its attempts against {}", percent(errors.after), percent(errors.before))
        }
        Reservation::LowerLevel => {
            format!("is {} slower outside the dips", percent(outcome.primary_level?.loss()))
        }
        Reservation::LongerTail => {
            let tail = outcome.tail.as_ref()?;
            format!(
                "has a {} longer tail ({})",
                percent(tail.comparison.loss()),
                percentiles::name_of_change(tail)
            )
        }
        Reservation::EndsLower => "falls during the run, and ends lower".into(),
        Reservation::NoLatency => {
            return Some(
                "The load has a fixed rate and reports no latency, so a slower server would not show.".into(),
            );
        }
    };
    Some(match outcome.primary?.loss() {
        loss if loss < -outcome.gate.margin => {
            format!("Not simply faster: the mean is better, but \"after\" {flaw}.")
        }
        loss if loss > outcome.gate.margin => {
            format!("The mean is worse, though that may be noise, and \"after\" {flaw}.")
        }
        _ => format!("The means are close, but \"after\" {flaw}."),
    })
}

pub fn warm_up(outcome: &Outcome) -> Option<String> {
    let seconds = Some(outcome.warm_up?.left_out_s).filter(|seconds| *seconds > 0.0)?;
    if outcome.rounds.is_some() {
        return Some(format!("Up to {} of each run is left out as warm-up.", clock(seconds)));
    }
    Some(format!("Warm-up left out: the first {} of both sides (--from overrides).", clock(seconds)))
}

/// Why `--fail-on-regression` failed or passed. None without it.
pub fn regression(outcome: &Outcome) -> Option<String> {
    let Regression { threshold, allowance, ground, loss, .. } = outcome.regression?;
    let bare_limit = format!("the limit of {}", percent(threshold));
    let limit = match allowance > 0.0 {
        true => format!(
            "{bare_limit} plus {} for the spread between runs, since there is one run a side",
            percent(allowance)
        ),
        false => bare_limit.clone(),
    };
    let name = match outcome.judged_by {
        Some(Figure::Latency) => "latency",
        Some(Figure::Elapsed) => "elapsed time",
        Some(Figure::Throughput) | None => "throughput",
    };
    // The loss that the gate weighs is the larger of the two.
    let is_of_level = outcome.primary.is_some_and(|mean| loss > Some(mean.loss().max(0.0)));
    let name =
        if ground == Ground::Level || is_of_level { format!("{name} outside the dips") } else { name.into() };
    let loss = percent(loss.unwrap_or(0.0));
    Some(match ground {
        Ground::Broken => format!("The gate fails. {}", outcome.broken.first().map(breaks::sentence)?),
        Ground::Mean | Ground::Level => format!("Regression: {name} is {loss} worse, past {limit}."),
        Ground::Tail => {
            let name = percentiles::name_of_change(outcome.tail.as_ref()?);
            format!("Regression: the tail ({name}) is {loss} worse, past {limit}.")
        }
        Ground::Stalls => format!("Regression: dips lose {loss} more of the work, past {bare_limit}."),
        Ground::Ending => format!(
            "Regression: throughput falls during the run and ends {loss} lower, past {bare_limit} plus {} for the spread between runs.",
            percent(outcome.gate.spread)
        ),
        Ground::Errors => format!("Regression: {loss} more of the attempts fail, past {bare_limit}."),
        Ground::NoWorse => format!("No regression: {name} is no worse."),
        Ground::WithinLimit => format!("The gate passes: {name} is {loss} worse, within {limit}."),
        Ground::Unsure => {
            format!("The gate passes: {name} is {loss} worse, but the runs vary too much to be sure.")
        }
        Ground::Blip => format!("The gate passes: only one short dip takes the loss past {bare_limit}."),
    })
}
