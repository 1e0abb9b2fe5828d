//! The directory of recordings.
//!
//! ```text
//! runs/NAME.json.gz          a benchmark
//! history/NAME.json.gz       all the time, rotated
//! .index/KIND@SERVER@START@NAME
//! ```
//!
//! The index has an entry for each file that `serve` wrote, and no other file is ever changed. An
//! entry is an empty file whose name says all that is needed, so it takes no room on a full disk and
//! survives a power cut. A run's entry also holds its summary, once the run is finished.
//!
//! [`Spool`] writes, [`Store`] lists, and [`look_up`] reads by name or by time.

mod clock_range;
mod housekeeping;
mod index;
mod listing;
mod lookup;
mod retention;
mod spool;
mod summary;
mod writer;

pub use index::{HOST_ALONE, IndexEntry, Kind, Store, Warn, file_name_part};
pub use listing::{ListedRun, table_of_runs};
pub use lookup::look_up;
pub use retention::Retention;
pub use spool::{PendingFile, Spool};
pub use summary::RunSummary;
