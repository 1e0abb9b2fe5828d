//! `/proc/stat` and `/proc/pressure`: the host's CPUs.

use super::files::{KernelFile, Root, numbers};
use super::process::TICK_US;
use super::source::{Outcome, Source, Tick, metrics};
use std::collections::BTreeMap;

metrics! {
    USER = counter("host.cpu_user", "µs", "CPU time in user code, nice and guests included, over all CPUs.");
    SYSTEM = counter("host.cpu_system", "µs", "CPU time in the kernel, less interrupts.");
    IDLE = counter("host.cpu_idle", "µs", "Idle time with no I/O outstanding.");
    IOWAIT = counter("host.cpu_iowait", "µs", "Idle time of CPUs whose last task waits for I/O.");
    IRQ = counter("host.cpu_irq", "µs", "CPU time in hard and soft interrupts.");
    STEAL = counter("host.cpu_steal", "µs", "Time in which the hypervisor ran something else.");
    CPUS = gauge("host.cpus", "CPUs", "CPUs online.");
    BUSIEST = gauge("host.busiest_cpu", "%", "How busy the busiest CPU was during the tick.");
    SWITCHES = counter("host.context_switches", "switches", "Context switches.");
    FORKS = counter("host.forks", "tasks", "Processes and threads created.");
    RUNNABLE = gauge("host.runnable", "threads", "Threads running or waiting for a CPU, less hostprof's own.");
    BLOCKED = gauge("host.blocked", "threads", "Threads waiting for I/O.");
    SOME = counter("host.pressure_some", "µs", "Time in which some task was stalled, by resource.");
    FULL = counter("host.pressure_full", "µs", "Time in which every busy task was stalled, by resource.");
}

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
                ("ctxt", _) => tick.out.total(&SWITCHES, "", first()),
                ("processes", _) => tick.out.total(&FORKS, "", first()),
                ("procs_running", _) => tick.out.value(&RUNNABLE, "", first().saturating_sub(1)),
                ("procs_blocked", _) => tick.out.value(&BLOCKED, "", first()),
                _ => {}
            }
        }
        for (metric, ticks) in METRICS.iter().zip(sums) {
            tick.out.value(metric, "", ticks * *TICK_US);
        }
        tick.out.value(&CPUS, "", self.highest.len() as u64);
        tick.out.value(&BUSIEST, "", busiest);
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
                let metric = if line.starts_with("some") { &SOME } else { &FULL };
                if let Some(total) = line.rsplit_once("total=").and_then(|(_, total)| total.parse().ok()) {
                    tick.out.total(metric, resource, total);
                }
            }
        }
        Ok(())
    }
}
