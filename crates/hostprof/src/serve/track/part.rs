//! One file of a track: what its recorder and its feeds have to say between two moments.

use super::Source;
use crate::serve::sink::Sink;
use crate::serve::store::{Card, Kind};
use hostprof_recording::splice::{Link, Splice};
use hostprof_recording::{Entry, Feed, Header};
use std::collections::BTreeMap;

pub struct Part {
    sink: Sink,
    splice: Splice,
    /// The file's time 0, on the service's clock.
    pub origin_us: i64,
    recorder: Link,
    feeds: Link,
}

impl Part {
    /// It starts with the tick that holds `from_us`. `name` is given the Unix time of that start.
    pub fn new(
        source: &Source,
        from_us: i64,
        (kind, server): (Kind, &str),
        labels: BTreeMap<String, String>,
        name: impl FnOnce(jiff::Timestamp) -> String,
    ) -> Self {
        let start_us = source.stream.boundary(from_us - source.zero_us) as i64;
        let started_unix_us = source.unix_us(start_us);
        let name = name(jiff::Timestamp::from_microsecond(started_unix_us).unwrap_or_default());
        let card = Card { kind, started_unix_us, server: server.into(), name };
        let header = Header { started_unix_us: Some(started_unix_us), labels, ..source.recorder.header() };
        let origin_us = source.zero_us + start_us;
        let mut splice = Splice::default();
        let recorder = splice.enter(&source.stream, -start_us, start_us, i64::MAX);
        Self { sink: Sink::new(card, header), splice, origin_us, recorder, feeds: Link::new(-origin_us) }
    }

    /// Goes on with another recorder.
    pub fn switch_to(&mut self, source: &Source) {
        self.recorder = self.splice.enter(&source.stream, source.zero_us - self.origin_us, 0, i64::MAX);
    }

    pub fn take_reading(&mut self, source: &Source, entry: &Entry) {
        self.splice.copy(&mut self.recorder, &source.stream, entry);
    }

    /// An entry on the service's clock.
    pub fn take_event(&mut self, entry: &Entry) {
        self.splice.copy_event(&self.feeds, entry);
    }

    pub fn add_feed(&mut self, number: u64, feed: &Feed) {
        self.splice.add_feed(&mut self.feeds, number, feed);
    }

    pub fn sink(&mut self) -> &mut Sink {
        self.sink.queue(&mut self.splice.entries);
        &mut self.sink
    }

    pub fn into_sink(mut self) -> Sink {
        self.sink();
        self.sink
    }
}
