//! The processor's counters for the target: TLB misses, cycles, instructions and cache misses.

mod counting;
mod events;
mod per_cpu;
mod per_thread;
#[cfg(test)]
mod tests;

use super::files::Root;
use super::process::first_cpuinfo;
use super::source::{Outcome, Source, Tick};
use super::tree::Tree;
use counting::{Counting, NO_PMU, Total, explain, is_unsupported};
use events::{Cores, Event, Scope};
use hostprof_recording::metrics::*;
use hostprof_recording::{Collector, Entry, Metric, Settings, Status};

/// The collector for all but the dTLB misses, which have their own.
const OTHERS: &str = "cpu_counters";
const TURNED_OFF: &str = "counters were turned off with --no-counters";
const NONSENSE: &str =
    "the counters open but count far too little, as a faulty virtual PMU does; use bare metal";
const NO_ROOM: &str = "this processor has four counters for TLB events, and those of data take them all";
const NOT_SCHEDULED: &str =
    "it got no hardware counter in this tick; other perf sessions or the NMI watchdog hold them";

pub struct Counters {
    events: Vec<Event>,
    counting: Result<Box<dyn Counting>, String>,
    /// The events that did not open, each with the reason.
    failed: Vec<(Event, String)>,
    last: Vec<Total>,
    /// By event: its count for each nanosecond on a CPU, when it was last counted.
    rates: Vec<Option<f64>>,
    cost_ns: u64,
    reads: u64,
    is_off: bool,
}

impl Counters {
    pub fn open(root: &Root, target: &Tree, btf: Option<&aya::Btf>, exact: bool) -> Self {
        let mut events = events::for_processor(&first_cpuinfo(root));
        events.retain(|event| events::is_listed(root, event));
        Self::with_events(root, target, btf, events, exact)
    }

    pub fn turned_off() -> Self {
        let counting = Err(TURNED_OFF.into());
        Self {
            events: Vec::new(),
            counting,
            failed: Vec::new(),
            last: Vec::new(),
            rates: Vec::new(),
            cost_ns: 0,
            reads: 0,
            is_off: true,
        }
    }

    fn with_events(
        root: &Root,
        target: &Tree,
        btf: Option<&aya::Btf>,
        wanted: Vec<Event>,
        exact: bool,
    ) -> Self {
        let kinds = events::kinds_of_core(root);
        // Each event is tried alone, on ourselves, so that one that is absent costs no other.
        let try_open = |event: &Event, with_kernel| {
            kinds
                .iter()
                .try_for_each(|cores: &Cores| event.open(cores, Scope::Thread(0), with_kernel).map(drop))
        };
        let with_kernel = wanted.iter().any(|event| try_open(event, true).is_ok());
        let (mut events, mut failed) = (Vec::new(), Vec::new());
        for event in wanted {
            match try_open(&event, with_kernel) {
                Ok(()) if with_kernel => events.push(event),
                Ok(()) => events.push(Event { name: event.name + " in user code", ..event }),
                Err(error) => failed.push((event, error)),
            }
        }
        let counting = || -> Result<Box<dyn Counting>, String> {
            if events.is_empty() {
                return Err(failed.first().map_or(NO_PMU.into(), |(_, error)| explain(error)));
            }
            let why_not = match btf.map(|btf| per_cpu::PerCpu::open(btf, &events, &kinds, exact)) {
                Some(Ok(per_cpu)) => return Ok(Box::new(per_cpu)),
                Some(Err(error)) => format!("which failed: {error}"),
                None => "so run it with sudo and without --no-bpf".into(),
            };
            if target.threads() > per_thread::MOST_THREADS {
                return Err(format!(
                    "counting for more than {} threads needs eBPF, {why_not}",
                    per_thread::MOST_THREADS
                ));
            }
            Ok(Box::new(per_thread::PerThread::open(root, target, &events, &kinds, with_kernel)?))
        };
        let counting = counting();
        let with_reason = |(event, error): (Event, std::io::Error)| {
            let reason = match is_unsupported(&error) && !events.is_empty() {
                true => format!("this processor cannot count {}", event.name),
                false => explain(&error),
            };
            (event, reason)
        };
        let failed = failed.into_iter().map(with_reason).collect();
        let (last, rates) = (vec![Total::default(); events.len()], vec![None; events.len()]);
        Self { last, rates, cost_ns: 0, events, counting, failed, reads: 0, is_off: false }
    }

    fn state_of_others(&self) -> Entry {
        let failures = self.failed.iter().map(|(_, reason)| reason.clone());
        Entry::Collector(match &self.counting {
            Ok(_) => Collector {
                reason: failures.reduce(|all, next| all + "; " + &next),
                ..Collector::active(OTHERS)
            },
            Err(reason) if self.is_off => Collector::with_reason(OTHERS, Status::Disabled, reason),
            Err(reason) => Collector::with_reason(OTHERS, Status::Unavailable, reason),
        })
    }

    fn increases(&mut self, tick: &mut Tick) -> Result<Vec<Option<u64>>, String> {
        let counting = self.counting.as_mut().map_err(|reason| reason.clone())?;
        // From then on, forks are followed in the kernel.
        if self.reads <= 2 {
            counting.follow(&mut tick.target.pids());
        }
        if tick.target.threads() > counting.most_threads() {
            let reason = format!(
                "the target has grown past {} threads, and counting for more needs eBPF",
                counting.most_threads()
            );
            return Err(self.give_up(reason, tick));
        }
        let usage = counting.take_usage()?;
        let mut totals = vec![Total::default(); self.events.len()];
        counting.totals(&mut totals);
        let last = std::mem::replace(&mut self.last, totals);
        let is_nonsense = |(event, total): (&Event, &Total)| is_implausible(event.metric, *total);
        if self.events.iter().zip(&self.last).any(is_nonsense) {
            return Err(self.give_up(NONSENSE.into(), tick));
        }
        self.cost_ns += usage.as_ref().map_or(0, |usage| usage.cost_ns);
        let is_sliced = usage.is_some_and(|usage| !usage.detached.is_zero());
        let cpu_ns = 1e3 * (tick.target.used[0] + tick.target.used[1]) as f64;
        let increase = |((now, last), rate): ((&Total, Total), &mut Option<f64>)| {
            if now.running_ns > last.running_ns {
                *rate = Some(
                    now.value.saturating_sub(last.value) as f64 / (now.running_ns - last.running_ns) as f64,
                );
            }
            // Between slices, only the kernel knows for how long the target ran.
            match is_sliced {
                true if cpu_ns == 0.0 => Some(0),
                true => rate.map(|rate| (rate * cpu_ns).round() as u64),
                false => now.since(last),
            }
        };
        Ok(self.last.iter().zip(last).zip(&mut self.rates).map(increase).collect())
    }

    /// Closes the counters for good.
    fn give_up(&mut self, reason: String, tick: &mut Tick) -> String {
        self.counting = Err(reason.clone());
        tick.out.entries.push(self.state_of_others());
        reason
    }
}

/// No processor is so slow as one instruction or cycle in 10 µs, even counting user code alone.
fn is_implausible(metric: &Metric, total: Total) -> bool {
    let is_steady = [&PERF_INSTRUCTIONS, &PERF_CYCLES].contains(&metric);
    is_steady && total.running_ns >= 20_000_000 && total.value < total.running_ns / 10_000
}

impl Source for Counters {
    fn is_turned_off(&self) -> bool {
        self.is_off
    }

    fn take_kernel_cost_ns(&mut self) -> u64 {
        std::mem::take(&mut self.cost_ns)
    }

    fn read(&mut self, tick: &mut Tick) -> Outcome {
        self.reads += 1;
        if self.reads == 1 {
            tick.out.entries.push(self.state_of_others());
            let name =
                |event: &Event| (event.metric.name.replacen("perf.", "perf.event.", 1), event.name.clone());
            if self.counting.is_ok() {
                tick.out.entries.push(Entry::Settings(Settings {
                    at_us: 0,
                    values: self.events.iter().map(name).collect(),
                }));
            }
        }
        let increases = match self.increases(tick) {
            Ok(increases) => increases,
            Err(reason) => {
                return tick
                    .out
                    .unavailable(&[&PERF_DTLB_LOAD_MISSES, &PERF_CYCLES, &PERF_INSTRUCTIONS], reason);
            }
        };
        for (event, increase) in self.events.iter().zip(increases) {
            match increase {
                Some(increase) => tick.out.value(event.metric, "", increase),
                None => tick.out.readings.missing(event.metric, "", NOT_SCHEDULED),
            }
        }
        if self.events.iter().any(|event| *event.metric == PERF_LOAD_WALK_CYCLES) {
            tick.out.readings.missing(&PERF_ITLB_MISSES, "", NO_ROOM);
        }
        for (event, reason) in &self.failed {
            tick.out.readings.missing(event.metric, "", reason);
        }
        match self.failed.iter().find(|(event, _)| *event.metric == PERF_DTLB_LOAD_MISSES) {
            Some((_, reason)) => Err(reason.clone()),
            None if self.events.iter().any(|event| *event.metric == PERF_DTLB_LOAD_MISSES) => Ok(()),
            None => Err("this processor has no event for walks of the data TLB".into()),
        }
    }
}
