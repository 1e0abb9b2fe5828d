//! What each program would print of one made-up host with 4 CPUs, on which a benchmark ran.

use crate::sysbench_row;

/// The host logs begin at 23:59:30, this many seconds before the benchmark.
pub const LEAD_S: u32 = 10;
pub const RUN_S: u32 = 60;
const BANNER: &str = "Linux 4.15.0 (db1) \t03/03/2019 \t_x86_64_\t(4 CPU)\n\n";

#[derive(Clone, Copy)]
pub struct Host {
    pub tps: f64,
    /// Of all CPUs, a quarter of it in the kernel.
    pub busy_percent: f64,
    pub w_await: f64,
    /// For these seconds of the run the disk is 20 times as slow, and throughput falls to a fifth.
    pub stall: (u32, u32),
}

pub const HOST: Host = Host { tps: 1000.0, busy_percent: 40.0, w_await: 1.0, stall: (0, 0) };

/// The means over one report. Each transaction writes 16 kB once, and there are 50 reads of 8 kB a second.
#[derive(Clone, Copy)]
pub struct Report {
    /// Since the logs began.
    pub end_s: u32,
    pub user: f64,
    pub system: f64,
    pub idle: f64,
    pub writes: f64,
    pub w_await: f64,
    pub queue: f64,
}

impl Host {
    /// The share of the usual throughput in a second of the logs.
    fn pace(self, second: u32) -> f64 {
        match second.checked_sub(LEAD_S) {
            Some(at) if (self.stall.0..self.stall.1).contains(&at) => 0.2,
            Some(..RUN_S) => 1.0,
            _ => 0.0,
        }
    }

    pub fn sysbench(self, stamp: impl Fn(u32) -> String) -> String {
        (1..=RUN_S)
            .map(|at| stamp(LEAD_S + at) + &sysbench_row(at, self.tps * self.pace(LEAD_S + at - 1)))
            .collect()
    }

    /// The first covers the time since boot, and has figures that must not show.
    pub fn reports(self, interval_s: u32) -> impl Iterator<Item = Report> {
        (0..=(2 * LEAD_S + RUN_S) / interval_s).map(move |number| {
            let end_s = number * interval_s;
            let pace = match number {
                0 => 2.4,
                _ => (end_s - interval_s..end_s).map(|it| self.pace(it)).sum::<f64>() / f64::from(interval_s),
            };
            let (busy, writes) = (self.busy_percent * pace, self.tps * pace);
            let w_await = self.w_await * if pace == 0.2 { 20.0 } else { 1.0 };
            let queue = (writes * w_await + 50.0 * 0.5) / 1e3;
            Report {
                end_s,
                user: busy * 0.75,
                system: busy / 4.0,
                idle: 100.0 - busy,
                writes,
                w_await,
                queue,
            }
        })
    }

    fn log(self, interval_s: u32, skipped: usize, report: impl Fn(Report) -> String) -> String {
        BANNER.to_owned() + &String::from_iter(self.reports(interval_s).skip(skipped).map(report))
    }

    /// `stamp` gives the line before each report.
    pub fn iostat_12(self, interval_s: u32, stamp: impl Fn(u32) -> String) -> String {
        self.log(interval_s, 0, |Report { end_s, user, system, idle, writes, w_await, queue }| {
            let row = format!("50.00 400.00 0.00 0.00 0.50 8.00 {writes:.2} {:.2} 0.00 0.00 {w_await:.2} 16.00 0.00 0.00 {queue:.2} 60.00", writes * 16.0);
            format!(
                "{}avg-cpu:  %user   %nice %system %iowait  %steal   %idle\n {user:.2} 0.00 {system:.2} 0.00 0.00 {idle:.2}\n\n\
                 Device r/s rkB/s rrqm/s %rrqm r_await rareq-sz w/s wkB/s wrqm/s %wrqm w_await wareq-sz f/s f_await aqu-sz %util\n\
                 dm-0 {row}\nsda {}\nsdb {row}\nsdb1 {row}\n\n",
                stamp(end_s),
                ["0.00"; 16].join(" ")
            )
        })
    }

    /// `unit` is `kB`, `MB` or `sec`.
    pub fn iostat_10(self, unit: &str, kb_each: f64) -> String {
        self.log(1, 0, |Report { user, system, idle, writes, w_await, queue, .. }| {
            let (read, written) = (400.0 / kb_each, writes * 16.0 / kb_each);
            let row = format!("0.00 0.00 50.00 {writes:.2} {read:.2} {written:.2} 31.00 {queue:.2} 9.00 0.50 {w_await:.2} 0.10 60.00");
            format!(
                "avg-cpu:  %user   %nice %system %iowait  %steal   %idle\n {user:.2} 0.00 {system:.2} 0.00 0.00 {idle:.2}\n\n\
                 Device: rrqm/s wrqm/s r/s w/s r{unit}/s w{unit}/s avgrq-sz avgqu-sz await r_await w_await svctm %util\n\
                 sdb {row}\nvolumes-database\n {row}\n\n"
            )
        })
    }

    /// As it is left when iostat is killed.
    pub fn iostat_json(self) -> String {
        let reports = self.reports(1).map(|Report { user, system, idle, writes, w_await, queue, .. }| {
            format!(
                "{{\n\"avg-cpu\": {{\"user\": {user}, \"nice\": 0, \"system\": {system}, \"iowait\": 0, \"steal\": 0, \"idle\": {idle}}},\n\
                 \"disk\": [\n{{\"disk_device\": \"sdb\", \"r/s\": 50, \"w/s\": {writes}, \"rkB/s\": 400, \"wkB/s\": {}, \"rrqm\": 9, \
                 \"r_await\": 0.5, \"w_await\": {w_await}, \"aqu-sz\": {queue}, \"util\": 60}}\n]\n}},\n",
                writes * 16.0
            )
        });
        "{\"sysstat\": {\n\"hosts\": [\n{\n\"nodename\": \"db1\",\n\"number-of-cpus\": 4,\n\"statistics\": [\n".to_owned()
            + &String::from_iter(reports)
            + "{\n\"avg-cpu\": {\"us"
    }

    pub fn vmstat(self, interval_s: u32) -> String {
        let row = |Report { end_s, user, system, idle, writes, .. }| {
            let heading = "procs ---memory--- ---swap-- -----io---- -system-- ------cpu-----\n \
                           r  b   swpd   free   buff  cache   si   so    bi    bo   in   cs us sy id wa st\n";
            let heading = if end_s % 20 == 0 { heading } else { "" };
            format!(
                "{heading} 2 1 0 900000 1000 2048000 0 0 400 {:.0} 99 {:.0} {user:.0} {system:.0} {idle:.0} 0 0\n",
                writes * 16.0,
                writes * 5.0
            )
        };
        self.reports(interval_s).map(row).collect()
    }

    /// As `sar -u -d` prints a file: one activity after the other.
    pub fn sar(self, time: impl Fn(u32) -> String) -> String {
        let cpu = self.log(1, 1, |it| {
            format!("{} all {:.2} 0.00 {:.2} 0.00 0.00 {:.2}\n", time(it.end_s), it.user, it.system, it.idle)
        });
        let disk = self.reports(1).skip(1).map(|Report { end_s, writes, queue, .. }| {
            format!(
                "{} dev8-16 {:.2} 800.00 {:.2} 31.00 {queue:.2} 1.00 0.10 60.00\n",
                time(end_s),
                writes + 50.0,
                writes * 32.0
            )
        });
        let heading = format!("\n\n{} CPU %user %nice %system %iowait %steal %idle\n", time(0));
        format!(
            "{}Average: all 9.00 0.00 9.00 0.00 0.00 82.00\n\n{} DEV tps rd_sec/s wr_sec/s avgrq-sz avgqu-sz await svctm %util\n{}",
            cpu.replacen("\n\n", &heading, 1),
            time(0),
            String::from_iter(disk)
        )
    }

    pub fn mpstat(self) -> String {
        self.log(1, 1, |Report { end_s, user, system, idle, .. }| {
            let (before, at, half) = (clock(end_s - 1), clock(end_s), system / 2.0);
            format!(
                "{before} CPU %usr %nice %sys %iowait %irq %soft %steal %guest %gnice %idle\n\
                 {at} all {user:.2} 0.00 {half:.2} 0.00 0.00 {half:.2} 0.00 0.00 0.00 {idle:.2}\n\
                 {at} 0 90.00 0.00 0.00 0.00 0.00 0.00 0.00 0.00 0.00 10.00\n\
                 {at} 1 5.00 0.00 0.00 0.00 0.00 0.00 0.00 0.00 0.00 95.00\n\n"
            )
        })
    }
}

/// The hour, minute and second, this long after the logs began.
pub fn time_of_day(seconds: u32) -> [u32; 3] {
    let seconds = (86_370 + seconds) % 86_400;
    [seconds / 3600, seconds / 60 % 60, seconds % 60]
}

pub fn clock(seconds: u32) -> String {
    time_of_day(seconds).map(|part| format!("{part:02}")).join(":")
}

pub fn no_stamp(_: u32) -> String {
    String::new()
}
