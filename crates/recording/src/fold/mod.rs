//! Adds up many lines into one entry without parsing their JSON in full, which is several times as fast.
//!
//! The analysis of a range looks outside it only to learn what each site, stack, session and counter is,
//! and which series exist. The sums keep what tells that, and drop the rest.

mod polls;
mod scan;
mod ticks;

pub use polls::{PollFold, poll_at_us};
pub use scan::tick_end_us;
pub use ticks::TickFold;
