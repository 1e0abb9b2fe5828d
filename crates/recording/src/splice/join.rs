//! A stretch of wall-clock time, from the files that follow each other through it.

use super::copy::{Mapping, SEAM_US, Splice};
use super::replay::Replay;
use super::stream::Stream;
use crate::input::Input;
use crate::{Detail, End, EndReason, Entry, Feed, Header, ReadError, Reader, Recording};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

/// Give it the files in the order of their starts. What two of them both hold counts once.
pub struct Join {
    unix_us: Range<i64>,
    reader: Reader,
    splice: Splice,
    /// None until a file holds some of the stretch.
    recording: Option<Recording>,
    /// By feed and lane, the end of the last window.
    reached_us: HashMap<(u64, u32), i64>,
    sources: u64,
}

impl Join {
    pub fn new(unix_us: Range<i64>, reader: &Reader) -> Self {
        let reader = Reader { detail: Detail::All, ..reader.clone() };
        Self {
            unix_us,
            reader,
            splice: Splice::default(),
            recording: None,
            reached_us: HashMap::new(),
            sources: 0,
        }
    }

    pub fn add(&mut self, input: Input) -> Result<(), ReadError> {
        let scratch = self.reader.spill.scratch();
        let (mut file, mut stream) = (Recording::kept_in(&scratch), Stream::default());
        let mut replay = Replay::new(&scratch);
        let take = |entry: Entry| {
            file.push(entry.clone())?;
            stream.learn(entry)?.into_iter().for_each(|kept| replay.push(kept));
            Ok(())
        };
        file.header = self.reader.entries(input, take)?.recording()?;
        let Some(started_us) = file.header.started_unix_us else { return Ok(()) };
        let mut from_us = self.unix_us.start.saturating_sub(started_us);
        let to_us = self.unix_us.end.saturating_sub(started_us);
        if self.recording.is_none() {
            if from_us >= stream.last_tick_us() as i64 || to_us <= 0 {
                return Ok(());
            }
            let start_us = file.tick_ends_us.iter().rfind(|end_us| **end_us as i64 <= from_us);
            let started_unix_us = Some(started_us.saturating_add(start_us.map_or(0, |us| *us as i64)));
            let recording = self.recording.insert(Recording::kept_in(&self.reader.spill));
            recording.header = Header { started_unix_us, ..file.header.clone() };
        }
        let mut recording = self.recording.take().unwrap_or_default();
        let offset_us = started_us.saturating_sub(recording.header.started_unix_us.unwrap_or(0));
        if self.splice.last_tick_us > 0 {
            from_us = self.last_end(&file, offset_us);
        }
        let mut outcome = Ok(());
        if from_us < to_us.min(stream.last_tick_us() as i64) {
            outcome = self.copy(&replay, stream, offset_us, from_us..to_us, &mut recording);
            recording.header.target = recording.header.target.or(file.header.target.clone());
        }
        let outcome = outcome.and(self.add_feeds(&file, &mut recording, offset_us));
        self.recording = Some(recording);
        outcome.map_err(|fault| ReadError::Damaged(serde::de::Error::custom(fault)))
    }

    /// As [`Splice::enter`], with no more than a tick's entries unpacked at a time.
    fn copy(
        &mut self,
        replay: &Replay,
        mut stream: Stream,
        offset_us: i64,
        range_us: Range<i64>,
        recording: &mut Recording,
    ) -> Result<(), String> {
        let mut mapping = None;
        for entry in replay.entries() {
            let end_us = if let Entry::Tick(tick) = &entry { Some(tick.end_us as i64) } else { None };
            if let Some(mapping) = &mut mapping {
                self.splice.copy(mapping, &stream, &entry);
            } else {
                stream.keep(entry);
                if end_us > Some(range_us.start) {
                    mapping = Some(self.splice.enter(&stream, offset_us, range_us.start, range_us.end));
                } else if end_us.is_some() {
                    stream.forget(range_us.start);
                }
            }
            self.flush(recording)?;
            if end_us >= Some(range_us.end) {
                break;
            }
        }
        Ok(())
    }

    fn flush(&mut self, recording: &mut Recording) -> Result<(), String> {
        self.splice.entries.drain(..).try_for_each(|entry| recording.push(entry))
    }

    /// The time in `file` up to which its ticks are in the recording already. A short tick just
    /// after the seam is not one of them.
    fn last_end(&self, file: &Recording, offset_us: i64) -> i64 {
        let seam_us = self.splice.last_tick_us.saturating_sub(offset_us);
        let ends = file.tick_ends_us.iter().map(|end| *end as i64);
        let nearest = ends.chain([0]).min_by_key(|end| end.abs_diff(seam_us));
        nearest.filter(|end| end.abs_diff(seam_us) <= SEAM_US as u64).unwrap_or(seam_us)
    }

    /// None if no file holds any of the stretch.
    pub fn finish(self) -> Option<Recording> {
        let mut recording = self.recording?;
        recording.end = Some(End { reason: EndReason::RangeEnded });
        Some(recording)
    }

    fn add_feeds(&mut self, file: &Recording, joined: &mut Recording, offset_us: i64) -> Result<(), String> {
        let length_us = self.unix_us.end.saturating_sub(joined.header.started_unix_us.unwrap_or(0));
        let is_inside = |at_us: i64| (0..=length_us).contains(&at_us.saturating_add(offset_us));
        let windows =
            || file.windows.iter().filter(|window| is_inside(window.start_us.midpoint(window.end_us)));
        let ends = file.feed_ends.iter().filter(|end| is_inside(end.at_us));
        let used = windows().map(|window| window.feed).chain(ends.clone().map(|end| end.feed));
        let used: BTreeMap<u64, &Feed> = used.map(|number| (number, &file.feeds[number as usize])).collect();

        let mut mapping = Mapping::new(offset_us);
        // Each start of a recorder numbers its sources anew.
        let mut sources = HashMap::new();
        let mut continued = HashSet::new();
        for (number, feed) in &used {
            let distance =
                |earlier: &Feed| earlier.start_us.abs_diff(feed.start_us.saturating_add(offset_us));
            let same = joined.feeds.iter().enumerate().filter(|(index, earlier)| {
                earlier.tool == feed.tool && distance(earlier) <= SEAM_US as u64 && !continued.contains(index)
            });
            if let Some((index, earlier)) = same.min_by_key(|(_, earlier)| distance(earlier)) {
                continued.insert(index);
                mapping.feeds.insert(*number, index as u64);
                sources.insert(feed.source, earlier.source);
            }
        }
        for (number, feed) in used {
            if !mapping.feeds.contains_key(&number) {
                self.sources += 1;
                let source = *sources.entry(feed.source).or_insert(self.sources);
                self.splice.add_feed(&mut mapping, number, &Feed { source, ..feed.clone() });
            }
        }
        for window in windows() {
            let reached_us =
                self.reached_us.entry((mapping.feeds[&window.feed], window.lane)).or_insert(i64::MIN);
            if window.start_us.midpoint(window.end_us).saturating_add(offset_us) > *reached_us {
                *reached_us = window.end_us.saturating_add(offset_us);
                self.splice.copy_event(&mapping, &Entry::Window(window));
                self.flush(joined)?;
            }
        }
        ends.for_each(|end| self.splice.copy_event(&mapping, &Entry::FeedEnd(end.clone())));
        let last_mark_us = joined.marks.last().map_or(i64::MIN, |mark| mark.at_us + 1000);
        let is_new = |at_us: i64| is_inside(at_us) && at_us.saturating_add(offset_us) > last_mark_us;
        for mark in file.marks.iter().filter(|mark| is_new(mark.at_us)) {
            self.splice.copy_event(&mapping, &Entry::Mark(mark.clone()));
        }
        self.flush(joined)
    }
}
