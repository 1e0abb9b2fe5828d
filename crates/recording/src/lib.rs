//! The hostprof recording format: its types, a writer that keeps the file valid after every
//! append, and a reader that accepts a cut tail. `docs/format.md` describes the JSON.
//!
//! ```
//! use hostprof_recording::{Encoder, Entry, Header, Metric, Readings, Recording};
//!
//! static FORKS: Metric = Metric::counter("host.forks", "forks", "Processes created.");
//!
//! let mut readings = Readings::default();
//! readings.value(&FORKS, "", 12);
//! let entries = Encoder::default().tick(1_000_000, &readings, None);
//! let recording = Recording::from_entries(Header::default(), entries).unwrap();
//! let forks = recording.series("host.forks", "").unwrap();
//! assert_eq!(recording.total(forks, 0..1).unwrap().rate(), 12.0);
//! ```

mod block;
mod decompress;
mod encoder;
mod entry;
mod feed;
mod feed_windows;
mod fold;
mod histogram;
mod host;
pub mod input;
mod metric;
pub mod metrics;
mod overlap;
mod pack;
mod packed;
mod printable;
mod read;
mod reader;
mod recording;
pub mod redact;
mod rows;
mod series;
mod server;
mod spill;
pub mod splice;
mod statements;
mod thread_ticks;
mod threads;
mod write;

pub use encoder::{Encoder, PollEncoder};
pub use entry::*;
pub use feed::*;
pub use feed_windows::FeedWindows;
pub use histogram::Histogram;
pub use host::*;
pub use metric::*;
pub use overlap::{LONGEST_RESTART, is_same_test};
pub use printable::printable;
pub use read::*;
pub use reader::{Contents, Detail, Reader};
pub use recording::Recording;
pub use rows::Rows;
pub use series::{Series, Ticks, Total};
pub use server::{Catalog, Counter, CounterHistory, Index, Poll, SERVER_COLLECTOR, ServerReadings};
pub use spill::Spill;
pub use statements::{Client, SessionGroup, Statement, StatementTick};
pub use thread_ticks::ThreadTicks;
pub use threads::*;
pub use write::{Writer, lock_for_writing};

/// The value of a recording's `format` key.
pub const FORMAT: &str = "hostprof";
/// The format version that this build writes, and the newest that it reads.
pub const VERSION: u64 = 2;
