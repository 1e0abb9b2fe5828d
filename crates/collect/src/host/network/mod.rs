//! Interfaces and TCP, in the target's own network namespace.

mod links;
pub mod namespace;
pub mod ports;

use super::files::{KernelFile, Root, numbers};
use super::source::{Held, Outcome, RESET, Source, Tick};
use hostprof_recording::Metric;
use hostprof_recording::metrics::*;
use links::{Links, Queue};
use std::collections::BTreeMap;

/// The first three are in the order of an interface's `totals`.
static METRICS: &[&Metric] = &[
    &NET_RECEIVED,
    &NET_SENT,
    &NET_DROPS,
    &NET_SPEED,
    &NET_RATE_LIMIT,
    &NET_BACKLOG,
    &NET_DELAYED,
    &TCP_SEGMENTS,
    &TCP_RETRANSMITS,
    &TCP_ACCEPTED,
    &TCP_ESTABLISHED,
    &TCP_LISTEN_OVERFLOWS,
];

/// A host of containers has hundreds of interfaces; those that carry the most are recorded.
const MOST_INTERFACES: usize = 32;
/// While no packet moves, TCP's counters and the queues are read once in this many ticks.
const QUIET_STRIDE: u64 = 10;
const TCP_KEYS: [&str; 5] = ["InSegs", "OutSegs", "RetransSegs", "PassiveOpens", "CurrEstab"];

pub struct Network {
    dev: KernelFile,
    snmp: KernelFile,
    netstat: KernelFile,
    interfaces: BTreeMap<String, Interface>,
    has_left_out: bool,
    /// Ticks in a row in which no packet has moved, as under a benchmark on a Unix socket.
    quiet_ticks: u64,
    /// In the order of `TCP_KEYS`.
    tcp: [Option<u64>; 5],
    overflows: Option<u64>,
    links: Result<Links, String>,
    queues: Vec<Queue>,
    speeds: Held,
}

#[derive(Default)]
struct Interface {
    /// In the order of `METRICS`.
    totals: [u64; 3],
    /// Of `totals`, in this tick. None if they were reset.
    increases: [Option<u64>; 3],
    /// Its recent traffic: each tick's counts a tenth less than the next one's.
    weight: f64,
    is_recorded: bool,
    is_listed: bool,
}

impl Network {
    pub fn new(root: &Root, pid: Option<u32>) -> Self {
        let directory = pid.map_or_else(|| root.path("proc/self/net"), |pid| root.process(pid, "net"));
        let file = |name| KernelFile::new(directory.join(name));
        Self {
            dev: file("dev").table(),
            snmp: file("snmp"),
            netstat: file("netstat"),
            interfaces: BTreeMap::new(),
            has_left_out: false,
            quiet_ticks: 0,
            tcp: [None; 5],
            queues: Vec::new(),
            overflows: None,
            links: Links::open(root, pid),
            speeds: Held::seconds(30),
        }
    }

    fn read_interfaces(&mut self, tick: &mut Tick) -> Outcome {
        let text = self.dev.read(tick.buffer).map_err(|error| self.dev.failure(&error))?;
        self.quiet_ticks = if self.interfaces.is_empty() { 0 } else { self.quiet_ticks + 1 };
        for (name, rest) in text.lines().filter_map(|line| line.trim_start().split_once(':')) {
            let mut column = [0; 12];
            column.iter_mut().zip(numbers(rest)).for_each(|(slot, value)| *slot = value);
            let totals = [column[0], column[8], column[2] + column[3] + column[10] + column[11]];
            let interface = match self.interfaces.get_mut(name) {
                Some(interface) => interface,
                None => {
                    self.interfaces.entry(name.into()).or_insert(Interface { totals, ..Interface::default() })
                }
            };
            if interface.totals != totals {
                self.quiet_ticks = 0;
            }
            interface.increases =
                std::array::from_fn(|index| totals[index].checked_sub(interface.totals[index]));
            interface.weight =
                interface.weight * 0.9 + interface.increases.iter().flatten().sum::<u64>() as f64;
            (interface.totals, interface.is_listed) = (totals, true);
        }
        self.interfaces.retain(|_, interface| std::mem::take(&mut interface.is_listed));
        self.choose_interfaces(tick);
        for (name, interface) in self.interfaces.iter().filter(|(_, interface)| interface.is_recorded) {
            for (metric, increase) in METRICS.iter().zip(interface.increases) {
                match increase {
                    Some(increase) => tick.out.value(metric, name, increase),
                    None => tick.out.readings.missing(metric, name, RESET),
                }
            }
        }
        Ok(())
    }

    fn choose_interfaces(&mut self, tick: &mut Tick) {
        let mut used: Vec<_> =
            self.interfaces.values_mut().filter(|it| it.weight > 0.0 || it.is_recorded).collect();
        // One that is recorded keeps its place against a near equal, so that its series stay whole.
        let rank = |it: &Interface| it.weight * if it.is_recorded { 2.0 } else { 1.0 };
        used.sort_by(|one, other| rank(other).total_cmp(&rank(one)));
        let mut leaves_out = false;
        for (place, interface) in used.into_iter().enumerate() {
            let is_recorded = place < MOST_INTERFACES;
            if is_recorded && !interface.is_recorded {
                self.speeds = Held::seconds(30);
            }
            leaves_out |= !is_recorded && interface.weight >= 1.0;
            interface.is_recorded = is_recorded;
        }
        if leaves_out && !self.has_left_out {
            tick.out
                .notice("network", format!("Only the {MOST_INTERFACES} busiest interfaces are recorded."));
        }
        self.has_left_out = leaves_out;
    }

    fn read_tcp(&mut self, tick: &mut Tick) -> Outcome {
        let earlier_segments_in = self.tcp[0];
        if self.quiet_ticks.is_multiple_of(QUIET_STRIDE) {
            let text = self.snmp.read(tick.buffer).map_err(|error| self.snmp.failure(&error))?;
            self.tcp = row(text, "Tcp:", TCP_KEYS);
        }
        let [segments_in, segments, retransmits, accepted, established] = self.tcp;
        // The file is slow to make, and nothing overflows while nothing arrives.
        if segments_in != earlier_segments_in {
            let text = self.netstat.read(tick.buffer).map_err(|error| self.netstat.failure(&error))?;
            [self.overflows] = row(text, "TcpExt:", ["ListenOverflows"]);
        }
        let totals = [
            (&TCP_SEGMENTS, segments),
            (&TCP_RETRANSMITS, retransmits),
            (&TCP_ACCEPTED, accepted),
            (&TCP_LISTEN_OVERFLOWS, self.overflows),
        ];
        for (metric, total) in totals {
            total.inspect(|total| tick.out.total(metric, "", *total));
        }
        established.inspect(|count| tick.out.value(&TCP_ESTABLISHED, "", *count));
        Ok(())
    }

    fn read_links(&mut self, tick: &mut Tick) -> Outcome {
        let links = self.links.as_mut().map_err(|reason| reason.clone())?;
        let is_recorded =
            |name: &str| self.interfaces.get(name).is_some_and(|interface| interface.is_recorded);
        if self.quiet_ticks.is_multiple_of(QUIET_STRIDE)
            || self.queues.iter().any(|queue| queue.backlog_bytes > 0)
        {
            self.queues =
                links.queues().map_err(|error| format!("cannot list the interfaces' queues: {error}"))?;
        }
        for queue in &mut self.queues {
            let delayed = std::mem::take(&mut queue.delayed);
            if is_recorded(&queue.interface) {
                tick.out.value(&NET_BACKLOG, &queue.interface, queue.backlog_bytes);
                tick.out.value(&NET_DELAYED, &queue.interface, delayed);
                if let Some(bytes) = queue.bytes_per_second {
                    tick.out.value(&NET_RATE_LIMIT, &queue.interface, bytes.saturating_mul(8));
                }
            }
        }
        self.speeds.read(tick, |tick| {
            for name in self.interfaces.keys().filter(|name| is_recorded(name)) {
                if let Some(megabits) = links.speed(name) {
                    tick.out.value(&NET_SPEED, name, megabits * 1_000_000);
                }
            }
            Ok(())
        })
    }
}

impl Source for Network {
    fn read(&mut self, tick: &mut Tick) -> Outcome {
        self.read_interfaces(tick)?;
        self.read_tcp(tick)?;
        if let Err(reason) = self.read_links(tick) {
            tick.out.readings.missing(&NET_BACKLOG, "", reason);
        }
        Ok(())
    }
}

/// These files give a line of names and then a line of values, both starting with `title`.
fn row<const N: usize>(text: &str, title: &str, keys: [&str; N]) -> [Option<u64>; N] {
    let mut lines = text.lines().filter_map(|line| line.strip_prefix(title));
    let mut words = || lines.next().unwrap_or_default().split_ascii_whitespace();
    let columns = words().zip(words());
    keys.map(|wanted| columns.clone().find(|(key, _)| *key == wanted)?.1.parse().ok())
}
