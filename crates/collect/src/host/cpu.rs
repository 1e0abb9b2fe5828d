//! `/proc/stat` and `/proc/pressure`: the host's CPUs.

use super::files::{KernelFile, Root, numbers};
use super::process::TICK_US;
use super::source::{Outcome, Source, Tick};
use hostprof_recording::Metric;
use hostprof_recording::metrics::*;
use std::collections::BTreeMap;

/// The first six are in the order of `Times`.
static METRICS: &[&Metric] = &[
    &HOST_CPU_USER,
    &HOST_CPU_SYSTEM,
    &HOST_CPU_IDLE,
    &HOST_CPU_IOWAIT,
    &HOST_CPU_IRQ,
    &HOST_CPU_STEAL,
    &HOST_CPUS,
    &HOST_BUSIEST_CPU,
    &HOST_CONTEXT_SWITCHES,
    &HOST_FORKS,
    &HOST_RUNNABLE,
    &HOST_BLOCKED,
    &HOST_PRESSURE_SOME,
    &HOST_PRESSURE_FULL,
];

/// User, system, idle, iowait, interrupts and steal, in clock ticks.
type Times = [u64; 6];

/// The line that sums the CPUs jumps when one goes offline or returns, so each CPU is read by itself.
pub struct Cpus {
    file: KernelFile,
    /// Of each CPU that was online in the last tick.
    highest: BTreeMap<u32, Times>,
}

impl Cpus {
    pub fn new(root: &Root) -> Self {
        Self { file: root.file("proc/stat"), highest: BTreeMap::new() }
    }
}

fn times(line: &str) -> Times {
    let mut raw = [0; 8];
    raw.iter_mut().zip(numbers(line)).for_each(|(slot, value)| *slot = value);
    let [user, nice, system, idle, iowait, irq, softirq, steal] = raw;
    [user + nice, system, idle, iowait, irq + softirq, steal]
}

/// Idle and iowait can step back. Such a step counts as nothing, and so does the recovery.
fn advance(highest: &mut Times, now: Times) -> Times {
    std::array::from_fn(|index| {
        let increase = now[index].saturating_sub(highest[index]);
        // A long step back is a new baseline, as when a CPU was offline for a moment.
        let is_jitter = highest[index].saturating_sub(now[index]) <= 10;
        highest[index] = if is_jitter { highest[index] + increase } else { now[index] };
        increase
    })
}

impl Source for Cpus {
    fn read(&mut self, tick: &mut Tick) -> Outcome {
        let text = self.file.read(tick.buffer).map_err(|error| self.file.failure(&error))?;
        let last = std::mem::take(&mut self.highest);
        let (mut sums, mut busiest) = (Times::default(), 0);
        for (key, rest) in text.lines().filter_map(|line| line.split_once(' ')) {
            let first = || numbers(rest).next().unwrap_or(0);
            match (key, key.strip_prefix("cpu").and_then(|number| number.parse().ok())) {
                (_, Some(cpu)) => {
                    let now = times(rest);
                    let highest = self.highest.entry(cpu).or_insert(*last.get(&cpu).unwrap_or(&now));
                    let times @ [user, system, _, _, irq, _] = advance(highest, now);
                    busiest = busiest.max(100 * (user + system + irq) / times.iter().sum::<u64>().max(1));
                    sums.iter_mut().zip(times).for_each(|(sum, ticks)| *sum += ticks);
                }
                ("ctxt", _) => tick.out.total(&HOST_CONTEXT_SWITCHES, "", first()),
                ("processes", _) => tick.out.total(&HOST_FORKS, "", first()),
                ("procs_running", _) => tick.out.value(&HOST_RUNNABLE, "", first().saturating_sub(1)),
                ("procs_blocked", _) => tick.out.value(&HOST_BLOCKED, "", first()),
                _ => {}
            }
        }
        for (metric, ticks) in METRICS.iter().zip(sums) {
            tick.out.value(metric, "", ticks * *TICK_US);
        }
        tick.out.value(&HOST_CPUS, "", self.highest.len() as u64);
        tick.out.value(&HOST_BUSIEST_CPU, "", busiest);
        Ok(())
    }
}

pub struct Pressure(Vec<(&'static str, KernelFile)>);

impl Pressure {
    pub fn new(root: &Root) -> Self {
        let path = |resource| format!("proc/pressure/{resource}");
        let readable =
            ["cpu", "io", "memory"].into_iter().filter(|resource| root.text(path(*resource)).is_some());
        Self(readable.map(|resource| (resource, root.file(path(resource)))).collect())
    }
}

impl Source for Pressure {
    fn read(&mut self, tick: &mut Tick) -> Outcome {
        if self.0.is_empty() {
            return Err("the kernel keeps no pressure figures; boot it with psi=1".into());
        }
        for (resource, file) in &mut self.0 {
            for line in file.read(tick.buffer).map_err(|error| file.failure(&error))?.lines() {
                let metric = if line.starts_with("some") { &HOST_PRESSURE_SOME } else { &HOST_PRESSURE_FULL };
                if let Some(total) = line.rsplit_once("total=").and_then(|(_, total)| total.parse().ok()) {
                    tick.out.total(metric, resource, total);
                }
            }
        }
        Ok(())
    }
}
