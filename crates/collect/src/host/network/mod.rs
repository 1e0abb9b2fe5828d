//! Interfaces and TCP, in the target's own network namespace.

mod links;
pub mod namespace;
pub mod ports;

use super::files::{KernelFile, Root, numbers};
use super::source::{Held, Outcome, RESET, Source, Tick, metrics};
use links::Links;
use std::collections::HashMap;

metrics! {
    RECEIVED = counter("net.received", "bytes", "Data received, by interface.");
    SENT = counter("net.sent", "bytes", "Data sent, by interface.");
    DROPS = counter("net.drops", "packets", "Packets that an interface dropped or found faulty.");
    SPEED = gauge("net.speed", "bit/s", "The speed of a link that has one.");
    RATE_LIMIT = gauge("net.rate_limit", "bit/s", "The rate that a tbf, netem or cake queue holds an interface to.");
    BACKLOG = gauge("net.backlog", "bytes", "Data queued for an interface.");
    DELAYED = counter("net.delayed", "times", "Times that an interface's queue held a packet back to keep to a rate.");
    SEGMENTS = counter("tcp.segments", "segments", "TCP segments sent.");
    RETRANSMITS = counter("tcp.retransmits", "segments", "TCP segments sent again.");
    ACCEPTED = counter("tcp.accepted", "connections", "Incoming TCP connections.");
    ESTABLISHED = gauge("tcp.established", "connections", "Open TCP sockets; a connection over loopback has two.");
    LISTEN_OVERFLOWS = counter("tcp.listen_overflows", "connections", "Connections dropped because a listen queue was full.");
}

/// A host of containers has hundreds of interfaces; those that carry traffic first are recorded.
const MOST_INTERFACES: usize = 32;

pub struct Network {
    dev: KernelFile,
    snmp: KernelFile,
    netstat: KernelFile,
    interfaces: HashMap<String, Interface>,
    recorded: usize,
    segments_in: Option<u64>,
    overflows: Option<u64>,
    links: Result<Links, String>,
    speeds: Held,
}

struct Interface {
    /// In the order of `METRICS`.
    totals: [u64; 3],
    is_recorded: bool,
}

impl Network {
    pub fn new(root: &Root, pid: Option<u32>) -> Self {
        let process = pid.map_or("self".into(), |pid| pid.to_string());
        let file = |name| root.file(format!("proc/{process}/net/{name}"));
        Self {
            dev: file("dev").table(),
            snmp: file("snmp"),
            netstat: file("netstat"),
            interfaces: HashMap::new(),
            recorded: 0,
            segments_in: None,
            overflows: None,
            links: Links::open(root, pid),
            speeds: Held::seconds(30),
        }
    }

    fn read_interfaces(&mut self, tick: &mut Tick) -> Outcome {
        let text = self.dev.read(tick.buffer).map_err(|error| self.dev.failure(&error))?;
        let mut last = std::mem::take(&mut self.interfaces);
        for (name, rest) in text.lines().filter_map(|line| line.trim_start().split_once(':')) {
            let mut column = [0; 12];
            column.iter_mut().zip(numbers(rest)).for_each(|(slot, value)| *slot = value);
            let totals = [column[0], column[8], column[2] + column[3] + column[10] + column[11]];
            let new = || (name.to_owned(), Interface { totals, is_recorded: false });
            let (name, mut interface) = last.remove_entry(name).unwrap_or_else(new);
            if !interface.is_recorded && interface.totals != totals && self.recorded < MOST_INTERFACES {
                interface.is_recorded = true;
                self.recorded += 1;
                self.speeds = Held::seconds(30);
            }
            for (index, metric) in
                METRICS[..totals.len()].iter().enumerate().filter(|_| interface.is_recorded)
            {
                match totals[index].checked_sub(interface.totals[index]) {
                    Some(increase) => tick.out.value(metric, &name, increase),
                    None => tick.out.readings.missing(metric, &name, RESET),
                }
            }
            interface.totals = totals;
            self.interfaces.insert(name, interface);
        }
        self.recorded -= last.values().filter(|gone| gone.is_recorded).count();
        Ok(())
    }

    fn read_tcp(&mut self, tick: &mut Tick) -> Outcome {
        let mut has_received = true;
        for (key, value) in
            row(self.snmp.read(tick.buffer).map_err(|error| self.snmp.failure(&error))?, "Tcp:")
        {
            match key {
                "InSegs" => has_received = self.segments_in.replace(value) != Some(value),
                "OutSegs" => tick.out.total(&SEGMENTS, "", value),
                "RetransSegs" => tick.out.total(&RETRANSMITS, "", value),
                "PassiveOpens" => tick.out.total(&ACCEPTED, "", value),
                "CurrEstab" => tick.out.value(&ESTABLISHED, "", value),
                _ => {}
            }
        }
        // The file is slow to make, and nothing overflows while nothing arrives.
        if has_received {
            let text = self.netstat.read(tick.buffer).map_err(|error| self.netstat.failure(&error))?;
            self.overflows =
                row(text, "TcpExt:").find(|(key, _)| *key == "ListenOverflows").map(|(_, total)| total);
        }
        if let Some(total) = self.overflows {
            tick.out.total(&LISTEN_OVERFLOWS, "", total);
        }
        Ok(())
    }

    fn read_links(&mut self, tick: &mut Tick) -> Outcome {
        let links = self.links.as_mut().map_err(|reason| reason.clone())?;
        let is_recorded =
            |name: &str| self.interfaces.get(name).is_some_and(|interface| interface.is_recorded);
        for queue in links.queues().map_err(|error| format!("cannot list the interfaces' queues: {error}"))? {
            if is_recorded(&queue.interface) {
                tick.out.value(&BACKLOG, &queue.interface, queue.backlog_bytes);
                tick.out.value(&DELAYED, &queue.interface, queue.delayed);
                if let Some(bytes) = queue.bytes_per_second {
                    tick.out.value(&RATE_LIMIT, &queue.interface, bytes.saturating_mul(8));
                }
            }
        }
        self.speeds.read(tick, |tick| {
            for name in self.interfaces.keys().filter(|name| is_recorded(name)) {
                if let Some(megabits) = links.speed(name) {
                    tick.out.value(&SPEED, name, megabits * 1_000_000);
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
            tick.out.readings.missing(&BACKLOG, "", reason);
        }
        Ok(())
    }
}

/// These files give a line of names and then a line of values, both starting with `title`.
fn row<'a>(text: &'a str, title: &str) -> impl Iterator<Item = (&'a str, u64)> {
    let mut lines = text.lines().filter_map(|line| line.strip_prefix(title));
    let mut words = || lines.next().unwrap_or_default().split_ascii_whitespace();
    words().zip(words()).filter_map(|(key, value)| Some((key, value.parse().ok()?)))
}
