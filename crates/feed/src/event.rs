//! What a feed tells a recorder.

use hostprof_recording::{Feed, FeedEnd, FeedWindow, Mark};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Out of a parser, times count from the start of each run. Out of `Live`, and on a recorder's
/// socket, they are readings of `CLOCK_MONOTONIC`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// `id` is the `feed` of the run's windows and end.
    Start {
        id: u64,
        feed: Feed,
    },
    Window(FeedWindow),
    End(FeedEnd),
    Mark(Mark),
    Settings(BTreeMap<String, String>),
}
