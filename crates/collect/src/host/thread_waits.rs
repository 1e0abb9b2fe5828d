//! The waits of the target's threads as `/proc` shows them, for when the scheduler is not traced.
//!
//! Each thread has its own file, so a tick reads only so many: those that ran lately, and the
//! others in turn. The files hold running totals, so a late read loses nothing.

use super::files::{Buffer, KernelFile, Root, numbers};
use super::process::{Stat, numbered};
use super::source::{Outcome, Pace, Source, Tick};
use hostprof_recording::Metric;
use hostprof_recording::metrics::*;
use std::collections::BTreeMap;

/// In the order of a thread's `totals`.
static METRICS: &[&Metric] = &[&TARGET_RUNQUEUE_WAIT, &TARGET_CONTEXT_SWITCHES, &TARGET_IO_WAIT];

/// Up to this many threads, each is read in each tick.
const FEW: usize = 400;
/// With more threads than that, a tick reads this many in turn, and as many again of those that ran lately.
const READS_PER_TICK: usize = 128;
const KEPT_OPEN: usize = 200;

pub struct ThreadWaits {
    threads: BTreeMap<u32, Thread>,
    /// The thread whose turn is next.
    turn: u32,
    listing: Pace,
    list_is_stale: bool,
    has_baseline: bool,
    has_warned: bool,
    has_schedstat: bool,
    counts_io_wait: bool,
}

struct Thread {
    schedstat: KernelFile,
    stat: KernelFile,
    /// In the order of `METRICS`.
    totals: [u64; 3],
    has_run: bool,
}

impl ThreadWaits {
    pub fn new(root: &Root) -> Self {
        Self {
            threads: BTreeMap::new(),
            turn: 0,
            listing: Pace::seconds(0),
            list_is_stale: true,
            has_baseline: false,
            has_warned: false,
            has_schedstat: root.path("proc/self/schedstat").exists(),
            // Before Linux 5.14 there was no switch, and it was on.
            counts_io_wait: root.text("proc/sys/kernel/task_delayacct").is_none_or(|switch| switch == "1"),
        }
    }

    fn due(&mut self) -> Vec<u32> {
        if !self.has_baseline || self.threads.len() <= FEW {
            return self.threads.keys().copied().collect();
        }
        let in_turn = || self.threads.range(self.turn..).chain(self.threads.range(..self.turn));
        let busy = in_turn().skip(READS_PER_TICK).filter(|(_, thread)| thread.has_run).take(READS_PER_TICK);
        let due: Vec<u32> = in_turn().take(READS_PER_TICK).chain(busy).map(|(tid, _)| *tid).collect();
        self.turn = due[READS_PER_TICK - 1] + 1;
        due
    }
}

fn list(threads: &mut BTreeMap<u32, Thread>, tick: &Tick) {
    for (pid, member) in &tick.target.members {
        let tids = match member.stat.threads {
            1 => vec![*pid],
            _ => numbered(tick.root.process(*pid, "task")).map(|(tid, _)| tid).collect(),
        };
        for tid in tids {
            let keep_open = threads.len() < KEPT_OPEN;
            let file = |name| {
                KernelFile::new(tick.root.process(*pid, &format!("task/{tid}/{name}"))).keep_open(keep_open)
            };
            let new =
                || Thread { schedstat: file("schedstat"), stat: file("stat"), totals: [0; 3], has_run: true };
            threads.entry(tid).or_insert_with(new);
        }
    }
}

impl Thread {
    fn read(&mut self, buffer: &mut Buffer, with_io_wait: bool) -> Option<[u64; 3]> {
        let text = self.schedstat.read(buffer).ok()?;
        let mut totals = [numbers(text).nth(1)? / 1000, numbers(text).nth(2)?, self.totals[2]];
        self.has_run = totals[1] != self.totals[1];
        if with_io_wait && self.has_run {
            totals[2] = Stat::parse(self.stat.read(buffer).ok()?)?.io_wait_us;
        }
        let last = std::mem::replace(&mut self.totals, totals);
        Some(std::array::from_fn(|index| totals[index].saturating_sub(last[index])))
    }
}

impl Source for ThreadWaits {
    fn read(&mut self, tick: &mut Tick) -> Outcome {
        if !self.has_schedstat {
            return tick.out.unavailable(METRICS, "this kernel was built without CONFIG_SCHED_INFO");
        }
        // A thread that took another's place is found once the other is seen to have gone.
        self.list_is_stale |= tick.target.threads() != self.threads.len() as u64;
        if self.list_is_stale {
            self.list_is_stale = self.listing.run(|| list(&mut self.threads, tick)).is_none();
        }
        let mut sums = [0; 3];
        let due = self.due();
        for tid in &due {
            match self.threads.get_mut(tid).and_then(|thread| thread.read(tick.buffer, self.counts_io_wait)) {
                Some(increases) => {
                    sums.iter_mut().zip(increases).for_each(|(sum, increase)| *sum += increase)
                }
                None => {
                    self.threads.remove(tid);
                    self.list_is_stale = true;
                }
            }
        }
        if due.len() < self.threads.len() && !std::mem::replace(&mut self.has_warned, true) {
            let text = "The target has too many threads to read in each tick without eBPF, so some of its \
                        run-queue time and context switches are counted late.";
            tick.out.notice("thread_waits", text);
        }
        self.has_baseline = true;
        tick.out.value(&TARGET_RUNQUEUE_WAIT, "", sums[0]);
        tick.out.value(&TARGET_CONTEXT_SWITCHES, "", sums[1]);
        if self.counts_io_wait {
            tick.out.value(&TARGET_IO_WAIT, "", sums[2]);
        } else {
            tick.out.readings.missing(
                &TARGET_IO_WAIT,
                "",
                "delay accounting is off; sysctl kernel.task_delayacct=1 turns it on",
            );
        }
        Ok(())
    }
}
