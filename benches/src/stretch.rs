//! Stretches a real recording in length and in breadth.

use hostprof_recording::{Entry, Header, Poll, Recording, Rows, ThreadTick, Tick, Writer, read_entries};
use std::collections::HashSet;
use std::fs::File;
use std::path::Path;

/// A recording's first run, as what is defined once and what comes again in each tick.
pub struct Model {
    header: Header,
    recording: Recording,
    definitions: Vec<Entry>,
    ticks: Vec<Tick>,
    polls: Vec<Poll>,
}

impl Model {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let bytes = std::fs::read(path)?;
        let (mut definitions, mut ticks, mut polls) = (Vec::new(), Vec::new(), Vec::new());
        let take = |entry| {
            match entry {
                Entry::Tick(tick) => ticks.push(tick),
                // A poll after a gap gives every counter its first value, so it must come only once.
                Entry::Poll(poll) if poll.follows_gap => {
                    definitions.push(Entry::Poll(Poll { at_us: 0, ..poll }))
                }
                Entry::Poll(poll) => polls.push(poll),
                Entry::Window(_) | Entry::FeedEnd(_) | Entry::End(_) | Entry::Gap(_) => {}
                definition => definitions.push(definition),
            }
            Ok(())
        };
        let header = read_entries(&bytes, take)?;
        Ok(Self { header, recording: Recording::parse(&bytes)?, definitions, ticks, polls })
    }

    /// Gives each stack, wait site, device and other instance `copies - 1` siblings.
    pub fn widen(&mut self, copies: u64) {
        let recording = &self.recording;
        let counts =
            [recording.frames.len(), recording.stack_count(), recording.sites.len(), recording.series.len()];
        let [frames, stacks, sites, series] = counts.map(|count| count as u64);
        let originals = self.definitions.clone();
        for copy in 1..copies {
            self.definitions.extend(originals.iter().cloned().filter_map(|mut entry| {
                match &mut entry {
                    Entry::Frames(frames) => frames.iter_mut().for_each(|frame| frame.offset += copy),
                    Entry::Stacks(rows) => rows.iter_mut().for_each(|[caller, frame]| {
                        *caller += if *caller == 0 { 0 } else { copy * stacks };
                        *frame += copy * frames;
                    }),
                    Entry::Series(rows) => {
                        rows.iter_mut().for_each(|(_, instance)| *instance += &format!("-{copy}"))
                    }
                    Entry::Site(_) => {}
                    _ => return None,
                }
                Some(entry)
            }));
        }
        let has_instance: HashSet<u64> =
            (0..series).filter(|id| !recording.series[*id as usize].instance.is_empty()).collect();
        for tick in &mut self.ticks {
            let values: Rows<2> =
                tick.values.iter().copied().filter(|[id, _]| has_instance.contains(id)).collect();
            tick.values.extend(siblings(&values, copies, [series, 0]));
            let Some(ThreadTick { waits, running, behind, cpu_stacks, wait_stacks, waker_stacks, .. }) =
                &mut tick.threads
            else {
                continue;
            };
            for (rows, steps) in [
                (waits, [sites, 0, 0]),
                (running, [sites, 0, 0]),
                (behind, [sites, 0, 0]),
                (wait_stacks, [sites, stacks, 0]),
                (waker_stacks, [sites, stacks, 0]),
            ] {
                let more = siblings(rows, copies, steps);
                rows.extend(more);
            }
            let more = siblings(cpu_stacks, copies, [stacks, 0]);
            cpu_stacks.extend(more);
        }
    }

    /// Repeats the ticks that have a window of their own. The first minute has more stacks, and comes once.
    pub fn write(&self, path: &Path, seconds: u64) -> anyhow::Result<()> {
        let mut writer = Writer::new(File::create(path)?, &self.header)?;
        writer.append(&self.definitions)?;
        let pairs: Vec<_> = self.ticks.iter().zip(self.recording.windows.iter()).collect();
        anyhow::ensure!(pairs.len() > 60, "the recording has a feed for less than a minute");
        let step_us = self.header.interval_us;
        let ends = (1..=seconds * 1_000_000 / step_us).map(|number| number * step_us);
        let mut polls = self.polls.iter().skip(self.polls.len() / 3).cycle();
        for (end_us, (tick, window)) in ends.zip(pairs[..60].iter().chain(pairs[60..].iter().cycle())) {
            let mut window = window.clone();
            (window.start_us, window.end_us) = ((end_us - step_us) as i64, end_us as i64);
            writer.append(&[Entry::Tick(Tick { end_us, ..(*tick).clone() }), Entry::Window(window)])?;
            if let Some(poll) = polls.next() {
                writer.append(&[Entry::Poll(Poll { at_us: end_us as i64, ..poll.clone() })])?;
            }
        }
        Ok(())
    }
}

fn siblings<const N: usize>(rows: &Rows<N>, copies: u64, steps: [u64; N]) -> Vec<[u64; N]> {
    let copy =
        |copy: u64| rows.iter().map(move |row| std::array::from_fn(|cell| row[cell] + copy * steps[cell]));
    (1..copies).flat_map(copy).collect()
}
