//! What the columns of iostat, vmstat, sar and mpstat mean, under their names in text and in JSON.

use hostprof_recording::Metric;
use hostprof_recording::metrics::*;

/// The device that stands for all disks together, where a log does not tell them apart.
pub const ALL_DISKS: &str = "all disks";
/// Percentages become microseconds a second of one CPU, which the number of CPUs multiplies later.
const PERCENT: f64 = 1e4;
const KIB_AS_MIB: f64 = 1.0 / 1024.0;
/// vmstat does not say whether `-S M` was given, but no host has less memory than this in KiB.
const LEAST_VMSTAT_KIB: f64 = 100_000.0;

/// Names of one column, each with what turns it into the metric's unit.
type Names = &'static [(&'static str, f64)];

#[rustfmt::skip]
static DISK: [(&Metric, Names); 12] = [
    (&DISK_READS, &[("r/s", 1.0), ("rtps", 1.0)]),
    (&DISK_WRITES, &[("w/s", 1.0), ("wtps", 1.0)]),
    (&DISK_DISCARDS, &[("d/s", 1.0), ("dtps", 1.0)]),
    (&DISK_FLUSHES, &[("f/s", 1.0)]),
    (&DISK_READ_MERGES, &[("rrqm/s", 1.0)]),
    (&DISK_WRITE_MERGES, &[("wrqm/s", 1.0)]),
    (&DISK_DISCARD_MERGES, &[("drqm/s", 1.0)]),
    (&DISK_READ_SECTORS, &[("rsec/s rd_sec/s rd_sec Blk_read/s bread/s bread", 1.0), ("rkB/s rkB kB_read/s bi", 2.0), ("rMB/s MB_read/s", 2048.0)]),
    (&DISK_WRITE_SECTORS, &[("wsec/s wr_sec/s wr_sec Blk_wrtn/s bwrtn/s bwrtn", 1.0), ("wkB/s wkB kB_wrtn/s bo", 2.0), ("wMB/s MB_wrtn/s", 2048.0)]),
    (&DISK_DISCARD_SECTORS, &[("dsec/s dc_sec Blk_dscd/s bdscd/s bdscd", 1.0), ("dkB/s dkB kB_dscd/s", 2.0), ("dMB/s MB_dscd/s", 2048.0)]),
    (&DISK_QUEUE_TIME, &[("aqu-sz avgqu-sz", 1e3)]),
    (&DISK_BUSY, &[("%util util util-percent", 10.0)]),
];
/// Each is a number of requests times their mean time.
static DISK_TIMES: [(&Metric, &str, &str); 4] = [
    (&DISK_READ_TIME, "r/s", "r_await"),
    (&DISK_WRITE_TIME, "w/s", "w_await"),
    (&DISK_DISCARD_TIME, "d/s", "d_await"),
    (&DISK_FLUSH_TIME, "f/s", "f_await"),
];
/// Each is the sum of the columns that are there.
static CPU: [(&Metric, &str); 6] = [
    (&HOST_CPU_USER, "user usr us nice guest gnice gu"),
    (&HOST_CPU_SYSTEM, "system sys sy"),
    (&HOST_CPU_IRQ, "irq soft"),
    (&HOST_CPU_IOWAIT, "iowait wa"),
    (&HOST_CPU_STEAL, "steal st"),
    (&HOST_CPU_IDLE, "idle id"),
];
#[rustfmt::skip]
static HOST: [(&Metric, Names); 16] = [
    (&HOST_CONTEXT_SWITCHES, &[("cswch/s cswch cs", 1.0)]),
    (&HOST_FORKS, &[("proc/s proc", 1.0)]),
    (&HOST_RUNNABLE, &[("runq-sz r", 1.0)]),
    (&HOST_BLOCKED, &[("blocked b", 1.0)]),
    (&MEMORY_AVAILABLE, &[("kbavail avail", KIB_AS_MIB)]),
    (&MEMORY_CACHED, &[("kbcached cached cache", KIB_AS_MIB)]),
    (&MEMORY_DIRTY, &[("kbdirty dirty", KIB_AS_MIB)]),
    (&MEMORY_SWAPPED, &[("kbswpused swpused swpd", KIB_AS_MIB)]),
    (&MEMORY_SWAP_IN, &[("pswpin/s pswpin", 1.0), ("si", 0.25)]),
    (&MEMORY_SWAP_OUT, &[("pswpout/s pswpout", 1.0), ("so", 0.25)]),
    (&MEMORY_FAULTS, &[("fault/s fault", 1.0)]),
    (&MEMORY_MAJOR_FAULTS, &[("majflt/s majflt", 1.0)]),
    (&MEMORY_RECLAIMED, &[("pgsteal/s pgsteal", 1.0)]),
    (&TCP_SEGMENTS, &[("oseg/s oseg", 1.0)]),
    (&TCP_RETRANSMITS, &[("retrans/s retrseg/s retrans retrseg", 1.0)]),
    (&TCP_ACCEPTED, &[("passive/s passive", 1.0)]),
];
static NETWORK: [(&Metric, Names); 2] =
    [(&NET_RECEIVED, &[("rxkB/s rxkB", 1024.0)]), (&NET_SENT, &[("txkB/s txkB", 1024.0)])];

/// What a row is about.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject<'a> {
    Host,
    Cpu(&'a str),
    Disk(&'a str),
    Interface(&'a str),
}

impl<'a> Subject<'a> {
    /// None unless `column` is one that names the subject.
    pub fn named(column: &str, name: &'a str) -> Option<Self> {
        match column {
            "CPU" | "cpu" if ["all", "-1"].contains(&name) => Some(Self::Host),
            "CPU" | "cpu" => Some(Self::Cpu(name)),
            "Device" | "Device:" | "DEV" | "disk_device" | "disk-device" => Some(Self::Disk(name)),
            "IFACE" | "iface" => Some(Self::Interface(name)),
            _ => None,
        }
    }
}

pub struct Row<'a> {
    pub subject: Subject<'a>,
    pub cells: Vec<(&'a str, f64)>,
}

impl<'a> Row<'a> {
    fn cell(&self, name: &str) -> Option<f64> {
        self.cells
            .iter()
            .find(|(column, _)| column.trim_start_matches('%') == name.trim_start_matches('%'))
            .map(|it| it.1)
    }

    fn first(&self, names: Names) -> Option<f64> {
        names
            .iter()
            .find_map(|(names, scale)| Some(names.split(' ').find_map(|name| self.cell(name))? * scale))
    }

    fn sum(&self, names: &str) -> Option<f64> {
        names.split(' ').filter_map(|name| self.cell(name)).reduce(|sum, value| sum + value)
    }

    /// Each metric's instance, and its level or its increase a second.
    pub fn readings(&self) -> Vec<(&'static Metric, &'a str, f64)> {
        let listed = |table: &'static [(&'static Metric, Names)], instance: &'a str| {
            table.iter().filter_map(move |(metric, names)| Some((*metric, instance, self.first(names)?)))
        };
        match self.subject {
            Subject::Cpu(_) => {
                let busy =
                    self.sum("idle").and(self.sum("idle iowait steal")).map(|rest| (100.0 - rest).max(0.0));
                Vec::from_iter(busy.map(|percent| (&HOST_BUSIEST_CPU, "", percent)))
            }
            Subject::Interface(name) => listed(&NETWORK, name).collect(),
            Subject::Disk(name) => {
                let times = DISK_TIMES.iter().filter_map(|(metric, rate, ms)| {
                    Some((*metric, name, self.cell(rate)? * self.cell(ms)?))
                });
                listed(&DISK, name).chain(times).collect()
            }
            Subject::Host => {
                let states = CPU.iter().filter(|_| self.sum("idle id").is_some());
                let mut all = Vec::from_iter(
                    states.filter_map(|(metric, names)| Some((*metric, "", self.sum(names)? * PERCENT))),
                );
                let has_other_unit = self
                    .cell("swpd")
                    .and(self.sum("free buff cache inact active"))
                    .is_some_and(|it| it < LEAST_VMSTAT_KIB);
                all.extend(
                    listed(&HOST, "")
                        .filter(|(metric, ..)| !(has_other_unit && metric.name.starts_with("memory."))),
                );
                all.extend(
                    self.sum("pgscank/s pgscand/s pgscank pgscand").map(|pages| (&MEMORY_SCANNED, "", pages)),
                );
                all.extend(listed(&DISK, ALL_DISKS));
                all
            }
        }
    }

    /// The length of the interval, where the row gives an amount both as a sum and as a rate.
    pub fn seconds(&self) -> Option<f64> {
        let pairs = self.cells.iter().filter(|(name, _)| name.ends_with("_read") || name.ends_with("_wrtn"));
        let mut large = pairs.filter(|(_, sum)| *sum >= 100.0);
        large.find_map(|(name, sum)| Some(sum / self.cell(&format!("{name}/s")).filter(|rate| *rate > 0.0)?))
    }

    /// Rates that are whole numbers divided by the length of the interval.
    pub fn request_rates(&self) -> impl Iterator<Item = f64> {
        ["r/s", "w/s", "tps"].into_iter().filter_map(|name| self.cell(name)).filter(|rate| *rate > 0.0)
    }
}

/// The value of a cell, which may have a decimal comma or, under `--human`, a unit.
pub fn number(column: &str, cell: &str) -> Option<f64> {
    let digits = cell.trim_end_matches(['%', 'B', 'k', 'M', 'G', 'T']);
    let value = digits.replace(',', ".").parse::<f64>().ok().filter(|value| (0.0..1e15).contains(value))?;
    let power = ["B", "k", "M", "G", "T"].iter().position(|unit| *unit == &cell[digits.len()..]);
    let own_power = if column.contains("MB") { 2 } else { 1 };
    Some(power.map_or(value, |power| value * 1024_f64.powi(power as i32 - own_power)))
}
