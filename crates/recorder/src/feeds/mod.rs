//! How throughput gets from a benchmark to a recorder.
//!
//! In the feed's process, a [`Tap`] parses the benchmark's output, and a [`Link`] sends the events to
//! each recorder's socket. In the recorder, [`Feeds`] decides which of them count, and makes entries.

mod clock;
pub(crate) mod connections;
mod intake;
mod link;
mod listener;
mod load;
mod origin;
mod pass_through;
mod socket;
mod status;
mod tap;

pub use clock::now_us;
pub use intake::PolledSettings;
pub use link::Link;
pub use listener::Feeds;
pub use load::{Load, Surroundings, as_text, check_exists, shown};
pub use origin::{Origin, Scope};
pub use pass_through::{read_pipe, run_command};
pub use socket::SOCKET_VARIABLE;
pub use status::{exit_code, peek_status, timed_out};
pub use tap::Tap;
