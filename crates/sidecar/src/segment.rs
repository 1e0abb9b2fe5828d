//! One file of a track: what its recorder and its feeds have to say between two moments.

use crate::buffered::BufferedRecorder;
use hostprof_recording::splice::{Mapping, Splice};
use hostprof_recording::{Entry, Feed, Header};
use hostprof_store::{IndexEntry, Kind, PendingFile};
use std::collections::BTreeMap;

pub struct Segment {
    file: PendingFile,
    splice: Splice,
    /// The file's time 0, on the service's clock.
    pub origin_us: i64,
    recorder: Mapping,
    feeds: Mapping,
}

impl Segment {
    /// It starts with the tick that holds `from_us`. `name` is given the Unix time of that start.
    pub fn new(
        buffered: &BufferedRecorder,
        from_us: i64,
        (kind, server): (Kind, &str),
        labels: BTreeMap<String, String>,
        name: impl FnOnce(jiff::Timestamp) -> String,
    ) -> Self {
        let start_us = buffered.stream.boundary(from_us - buffered.zero_us) as i64;
        let started_unix_us = buffered.unix_us(start_us);
        let name = name(jiff::Timestamp::from_microsecond(started_unix_us).unwrap_or_default());
        let entry = IndexEntry { kind, started_unix_us, server: server.into(), name };
        let header = Header { started_unix_us: Some(started_unix_us), labels, ..buffered.recorder.header() };
        let origin_us = buffered.zero_us + start_us;
        let mut splice = Splice::default();
        let recorder = splice.enter(&buffered.stream, -start_us, start_us, i64::MAX);
        Self {
            file: PendingFile::new(entry, header),
            splice,
            origin_us,
            recorder,
            feeds: Mapping::new(-origin_us),
        }
    }

    /// Goes on with another recorder.
    pub fn switch_to(&mut self, buffered: &BufferedRecorder) {
        self.recorder = self.splice.enter(&buffered.stream, buffered.zero_us - self.origin_us, 0, i64::MAX);
    }

    pub fn take_reading(&mut self, buffered: &BufferedRecorder, entry: &Entry) {
        self.splice.copy(&mut self.recorder, &buffered.stream, entry);
    }

    /// An entry on the service's clock.
    pub fn take_event(&mut self, entry: &Entry) {
        self.splice.copy_event(&self.feeds, entry);
    }

    pub fn add_feed(&mut self, number: u64, feed: &Feed) {
        self.splice.add_feed(&mut self.feeds, number, feed);
    }

    pub fn file(&mut self) -> &mut PendingFile {
        self.file.queue(&mut self.splice.entries);
        &mut self.file
    }

    pub fn into_file(mut self) -> PendingFile {
        self.file();
        self.file
    }
}
