//! Tells a host that ran slower from a server that did more. The load generator is the control: it does
//! the same work on both sides, so its CPU time changes only with the speed of the CPUs.

use super::finding::{Finding, Theme};
use crate::budget::{Difference, Measure};
use crate::causes::compared::{Compared, Side};
use crate::{Cause, Sides};
use hostprof_recording::metrics::LOAD_CPU;

/// A smaller change in CPU time says nothing about the host.
const LEAST_CHANGE: f64 = 0.03;
/// Slower CPUs account for a change in time of up to this many times the change in CPU time. Waiting makes
/// work dearer too, through cold caches, but by far less than it takes itself.
const REACH: f64 = 1.5;
/// At a fixed rate the queue for a CPU grows faster than the work.
const REACH_IN_LATENCY: f64 = 4.0;

/// The changes in CPU time for each unit of work, as shares of what it was before.
#[derive(Clone, Copy, Debug)]
pub struct HostSpeed {
    pub server: f64,
    pub generator: f64,
}

/// Some if both moved alike, and no finding says more than that CPUs were slow or hard to get.
pub fn of(compared: &Compared, findings: &[Finding]) -> Option<HostSpeed> {
    let is_of_cpus = |it: &Finding| match it.theme {
        Theme::Cpu | Theme::CpuQueue | Theme::Cause(Cause::Neighbour | Cause::Client) => true,
        Theme::Activity(_) | Theme::Function(_) => it.cause == Cause::Cpu,
        _ => false,
    };
    let first =
        findings.first().filter(|it| is_of_cpus(it) && it.statement.is_none() && it.counter.is_none())?;
    findings.iter().all(|it| !it.is_sure).then_some(())?;
    let generator = generator_cpu(compared)?;
    let speed = HostSpeed {
        server: compared.cpu.after / compared.cpu.before - 1.0,
        generator: generator.after / generator.before - 1.0,
    };
    let [server, generator] = [speed.server, speed.generator].map(|it| it * first.change.signum());
    let Difference { measure, before, after, .. } = compared.difference;
    let reach = if measure == Measure::Latency { REACH_IN_LATENCY } else { REACH };
    let accounts_for_it = (after / before - 1.0).abs() < reach * (server + generator) / 2.0;
    (server >= LEAST_CHANGE && accounts_for_it && (server / 2.0..server * 3.0).contains(&generator))
        .then_some(speed)
}

/// In seconds for each unit of work.
pub fn generator_cpu(compared: &Compared) -> Option<Sides<f64>> {
    compared.per_op(|side: &Side| side.spans.iter().map(|run| run.metric_seconds(&LOAD_CPU)).sum())
}
