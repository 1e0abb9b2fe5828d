//! Draws up the budgets of runs that are to be compared.

use super::ledger::Ledger;
use super::{
    Budget, Facts, Line, Measure, Method, Provenance, excess, holders, outside, running, statements,
    untraced, waits,
};
use crate::Span;
use crate::threads::runqueue;
use hostprof_recording::EndReason;

impl Budget {
    /// One for each run, all by the same method, since what one run alone measured would pass for a change.
    /// None if nothing about the target was measured in one of them.
    pub fn of_each(runs: &[&Span]) -> Option<Vec<Self>> {
        Some(accounts(runs)?.into_iter().map(|(budget, _)| budget).collect())
    }
}

/// As [`Budget::of_each`], with the facts that back each budget.
pub fn accounts(runs: &[&Span]) -> Option<Vec<(Budget, Facts)>> {
    let traced: Option<Vec<_>> = runs.iter().map(|run| traced(run)).collect();
    let mut ledgers = traced.or_else(|| runs.iter().map(|run| untraced::ledger(run)).collect())?;
    let unit = runs.first()?.work.as_ref().map(|work| &work.unit);
    let has_feed = runs.iter().all(|run| run.work.as_ref().is_some_and(|work| Some(&work.unit) == unit));
    let measure = match has_feed && runs.iter().any(|run| run.ops() > 0.0) {
        true if runs.iter().flat_map(|run| &run.work).all(|work| work.fixed_rate) => Measure::Latency,
        true => Measure::TimePerUnit,
        false if runs.iter().all(|run| is_job(run)) => Measure::Elapsed,
        false => Measure::BusyThreads,
    };
    holders::charge(&mut ledgers);
    outside::close(&mut ledgers, runs, measure);
    excess::reassign(&mut ledgers, runs, measure);
    let account = |(ledger, run): (Ledger, &&Span)| {
        let totals = run.totals().filter(|_| ledger.is_traced && run.threads.has_statements());
        let statements = totals.map(|totals| statements::split(&ledger, run.threads, totals));
        let Ledger { is_traced, seconds, ops, lines, methods, mut facts, waits, .. } = ledger;
        facts.disk_time = untraced::disk_time(run);
        facts.bytes_of_others = untraced::bytes_of_others(run).unwrap_or(0.0);
        let surest =
            if methods.contains(&Method::ScaledDown) { Provenance::Estimated } else { Provenance::Measured };
        let sliced = run.totals().filter(|totals| totals.scatter.untraced_seconds() > 0.0);
        let lines = lines.into_iter().map(|(key, seconds)| {
            let sleeps =
                waits.iter().filter(|waits| waits.key == key).map(|waits| (waits.site, waits.seconds));
            let error = sliced.and_then(|totals| totals.error_of_sleeps(sleeps));
            let provenance =
                key.provenance(is_traced).max(surest).max(error.map_or(surest, |_| Provenance::Sampled));
            (key, Line { seconds, provenance, error })
        });
        (
            Budget { measure, is_traced, runs: 1, seconds, ops, lines: lines.collect(), statements, methods },
            facts,
        )
    };
    Some(ledgers.into_iter().zip(runs).map(account).collect())
}

/// None if the scheduler was not traced.
fn traced(run: &Span) -> Option<Ledger> {
    let totals = run.totals()?;
    let mut ledger = Ledger {
        is_traced: true,
        seconds: totals.seconds,
        ops: run.ops(),
        methods: vec![Method::Traced],
        reads_requests: run.threads.reads_requests(),
        rivals: runqueue::shares(run.recording, &run.ticks, totals),
        client_rivals: runqueue::client_shares(run.recording, totals),
        facts: Facts::of_cpu_and_commits(run.threads, totals),
        ..Ledger::default()
    };
    waits::add(&mut ledger, run.threads, totals);
    running::add(&mut ledger, run, totals);
    // An idle pool waits for input at the same place as the load does.
    if let Some(sessions) = totals.statements.load_sessions {
        let sleeping: f64 = ledger.sleeps.iter().chain(&ledger.behind_holders).map(|it| it.seconds).sum();
        let spare = sessions * ledger.seconds - ledger.total() - sleeping;
        ledger.awaiting_input = ledger.awaiting_input.min(spare.max(0.0));
    }
    Some(ledger)
}

/// It has no feed, and lasted as long as its command or its target did.
fn is_job(run: &Span) -> bool {
    let reason = run.recording.end.as_ref().map(|end| end.reason);
    run.work.is_none() && matches!(reason, Some(EndReason::CommandEnded | EndReason::TargetExited))
}
