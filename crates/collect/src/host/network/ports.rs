//! Ephemeral ports. They run out for each destination by itself, and a server's own sockets use none.

use crate::host::files::{self, Buffer, KernelFile, Root};
use std::collections::HashMap;
use std::ops::RangeInclusive;

pub type Ports = RangeInclusive<u64>;

pub fn range(root: &Root, pid: u32) -> Option<Ports> {
    let read = || root.text("proc/sys/net/ipv4/ip_local_port_range");
    let text = super::namespace::inside(root, Some(pid), read).ok()??;
    let mut ends = files::numbers(&text);
    Some(ends.next()?..=ends.next()?)
}

/// How many sockets are open and how many linger, which the kernel knows without a walk of its tables.
pub fn socket_counts(root: &Root, pid: u32) -> Vec<String> {
    let text = ["net/sockstat", "net/sockstat6"].map(|name| files::text(root.process(pid, name)));
    let lines = text.iter().flatten().flat_map(|text| text.lines()).filter(|line| line.starts_with("TCP"));
    // What follows is of the whole host.
    lines.filter_map(|line| Some(line.split(" alloc").next()?.into())).collect()
}

/// The most ports that are open or lingering towards any one address and port. The table may have a row for
/// each of 100,000 sockets, so it is scanned in place and not parsed by the procfs crate.
pub fn in_use(root: &Root, pid: u32, range: &Ports, buffer: &mut Buffer) -> Option<u64> {
    let tables = ["net/tcp", "net/tcp6"].into_iter().filter_map(|table| {
        Some(most_to_one_place(KernelFile::new(root.process(pid, table)).table().read(buffer).ok()?, range))
    });
    tables.max()
}

fn most_to_one_place(table: &str, range: &Ports) -> u64 {
    let mut counts = HashMap::new();
    let sockets = table.lines().filter_map(|line| {
        let mut words = line.split_ascii_whitespace().skip(1);
        let (address, port) = words.next()?.split_once(':')?;
        let remote = words.next().filter(|remote| !remote.ends_with(":0000"))?;
        range.contains(&u64::from_str_radix(port, 16).ok()?).then_some((address, remote))
    });
    sockets.for_each(|ends| *counts.entry(ends).or_default() += 1);
    counts.into_values().max().unwrap_or(0)
}
