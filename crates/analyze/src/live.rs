//! The latest tick of a recorder that is still running, in memory that does not grow with time.

use crate::Span;
use crate::host::{self, Disk, Figure};
use crate::threads::{Blocked, ClassSeconds, Profile, Threads};
use crate::throughput::Work;
use hostprof_recording::{Encoder, Entry, Readings, Recording, Rows, StatementTick, ThreadTick, Tick};
use std::collections::{BTreeMap, VecDeque};

/// More than any terminal is wide.
const MOST_MOMENTS: usize = 500;
/// A blocker is known only when the wait ends, so it stays on the screen for this long.
const BLOCKER_SHOWN_S: f64 = 15.0;
/// A blocker that held up less of one thread's time is not shown.
const LEAST_BLOCKED: f64 = 0.05;

#[derive(Default)]
pub struct Live {
    /// All definitions, and two ticks: the sum of the past, by which waits are classified, and the latest.
    recording: Recording,
    pub now: Snapshot,
}

#[derive(Clone, Default)]
pub struct Snapshot {
    pub elapsed_s: f64,
    /// What the feed counts, once there has been one.
    pub unit: Option<String>,
    /// Oldest first. The last is that of the figures below.
    pub moments: VecDeque<Moment>,
    pub profile: Option<Profile>,
    /// The longest wait of the last few seconds whose blocker is known, and when it ended.
    pub blocked: Option<(f64, Blocked)>,
    /// The recorder has seen a statement, if not in this tick.
    pub has_statements: bool,
    pub disks: Vec<Disk>,
    pub figures: BTreeMap<String, Figure>,
    /// Why each collector that is not running is not.
    pub absent: BTreeMap<String, String>,
}

#[derive(Clone)]
pub struct Moment {
    /// Work per second.
    pub rate: Option<f64>,
    /// The mean number of threads in each class.
    pub threads: ClassSeconds,
}

impl Live {
    /// Takes what a recorder gave for its start or for a tick, with that tick's readings and throughput.
    pub fn take(
        &mut self,
        entries: Vec<Entry>,
        readings: &Readings,
        rate: Option<(f64, String)>,
    ) -> Result<(), String> {
        for entry in entries {
            match entry {
                Entry::Tick(tick) => {
                    self.advance(tick, readings)?;
                    self.describe(rate.clone());
                }
                // Series are made afresh from each tick's readings, and nothing shows the others.
                Entry::Metric(_) | Entry::Series(_) | Entry::Gap(_) | Entry::Notice(_) => {}
                definition => self.recording.push(definition)?,
            }
        }
        let collectors = self.recording.collectors.values();
        self.now.absent = collectors.filter_map(|it| Some((it.name.clone(), it.reason.clone()?))).collect();
        Ok(())
    }

    fn advance(&mut self, tick: Tick, readings: &Readings) -> Result<(), String> {
        let recording = &mut self.recording;
        if let Some(end_us) = recording.tick_ends_us.pop() {
            recording.tick_ends_us = vec![end_us];
            let ticks = std::mem::take(&mut recording.threads);
            let sessions = ticks.statements(0..2).map(|(_, tick)| tick.sessions);
            // They tell the load's sessions from the others, even in a tick in which the load is stalled.
            let sessions = sessions.fold(Rows::default(), |sum, more| summed(sum, more, 1));
            let statements = StatementTick { sessions, ..StatementTick::default() };
            let past = ticks.iter().reduce(merged).map(|past| ThreadTick { statements, ..past });
            past.into_iter().for_each(|past| recording.threads.push(0, past));
        }
        recording.metrics.clear();
        recording.series.clear();
        let entries = Encoder::default().tick(tick.end_us, readings, tick.threads);
        entries.into_iter().try_for_each(|entry| recording.push(entry))
    }

    fn describe(&mut self, rate: Option<(f64, String)>) {
        let (recording, now) = (&self.recording, &mut self.now);
        let latest = recording.ticks().end - 1..recording.ticks().end;
        let seconds = recording.seconds(latest.clone());
        let work = rate.clone().map(|(rate, unit)| Work { ops: rate * seconds, unit, ..Work::default() });
        let threads = Threads::new(recording);
        let spans = [Span::new(&threads, vec![latest], work)];
        now.elapsed_s = recording.seconds(recording.ticks());
        now.profile = spans[0].profile();
        now.has_statements = threads.has_statements();
        now.blocked.take_if(|(at_s, _)| now.elapsed_s - *at_s > BLOCKER_SHOWN_S);
        let least = now.blocked.as_ref().map_or(LEAST_BLOCKED * seconds, |(_, shown)| shown.seconds);
        let longest = now.profile.as_ref().and_then(|profile| profile.blocked.first());
        if let Some(blocked) = longest.filter(|blocked| blocked.seconds >= least) {
            now.blocked = Some((now.elapsed_s, blocked.clone()));
        }
        now.disks = host::disks(&spans);
        let figures = host::sections(&spans).into_iter().flat_map(|section| section.figures);
        now.figures = figures.map(|figure| (figure.key.clone(), figure)).collect();
        let classes = now.profile.iter().flat_map(|profile| &profile.thread_seconds);
        let threads = classes.map(|(class, time)| (*class, time / seconds)).collect();
        let (rate, unit) = rate.unzip();
        if unit.is_some() && unit != now.unit {
            now.moments.iter_mut().for_each(|moment| moment.rate = None);
            now.unit = unit;
        }
        now.moments.drain(..now.moments.len().saturating_sub(MOST_MOMENTS));
        now.moments.push_back(Moment { rate, threads });
    }
}

/// Adds up the rows by which sites are classified.
fn merged(one: ThreadTick, other: ThreadTick) -> ThreadTick {
    ThreadTick {
        waits: summed(one.waits, other.waits, 1),
        running: summed(one.running, other.running, 1),
        behind: summed(one.behind, other.behind, 2),
        cpu_stacks: summed(one.cpu_stacks, other.cpu_stacks, 1),
        wait_stacks: summed(one.wait_stacks, other.wait_stacks, 2),
        ..ThreadTick::default()
    }
}

/// Adds up the rows that agree in their first `keys` cells.
fn summed<const N: usize>(mut rows: Rows<N>, more: Rows<N>, keys: usize) -> Rows<N> {
    rows.extend(more.0);
    rows.sort();
    rows.dedup_by(|row, kept| {
        let is_same = row[..keys] == kept[..keys];
        (keys..N).filter(|_| is_same).for_each(|cell| kept[cell] = kept[cell].saturating_add(row[cell]));
        is_same
    });
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::threads::Class;
    use hostprof_recording::{Frame, Module, Site, WaitKind};

    #[test]
    fn a_stack_seen_once_names_the_waits_of_later_ticks() {
        let frame = |name: &str| Frame { module: 0, offset: 0, name: Some(name.into()) };
        let mut entries = vec![
            Entry::Module(Module { path: "server".into(), build_id: None }),
            Entry::Frames(vec![frame("insert_row"), frame("pthread_mutex_lock")]),
            Entry::Stacks(Rows(vec![[0, 0], [1, 1]])),
            Entry::Site(Site { kind: WaitKind::Futex, ..Site::default() }),
        ];
        entries.extend((1..=600).map(|second| {
            let wait_stacks = Rows(Vec::from_iter((second == 1).then_some([0, 1, 1])));
            let waits = Rows(vec![[0, second * 10_000, 1]]);
            let threads = Some(ThreadTick { waits, wait_stacks, ..ThreadTick::default() });
            Entry::Tick(Tick { end_us: second * 1_000_000, threads, ..Tick::default() })
        }));
        let mut live = Live::default();
        live.take(entries, &Readings::default(), None).unwrap();
        assert_eq!(live.now.moments.back().unwrap().threads[&Class::Lock], 6.0);
        assert_eq!(live.now.profile.unwrap().waits[0].stack, ["pthread_mutex_lock", "insert_row"]);
        assert_eq!(live.recording.threads.iter().map(|tick| tick.waits.len()).sum::<usize>(), 2);
    }
}
