//! Benchmark output as throughput windows. One parser serves a pipe, a command and a saved log.
//!
//! ```
//! let log = "progress: 1.0 s, 250.0 tps, lat 3.998 ms stddev 0.412, 0 failed\n";
//! let mut import = hostprof_feed::Import::default();
//! import.read("pgbench.log", log.as_bytes()).unwrap();
//! assert_eq!(import.finish().recording().windows.to_vec()[0].ops, 250.0);
//! ```

mod clock;
mod columns;
mod command;
mod crash;
mod diagnosis;
mod event;
mod formats;
mod host_logs;
mod import;
mod lines;
mod live;
mod parser;
mod periods;
mod pgbench_files;
mod prefix;
mod runs;
mod scan;
mod stamp;
mod tails;

pub use columns::ColumnNames;
pub use event::Event;
pub use host_logs::HostOptions;
pub use import::{Import, Imported};
pub use live::Live;
