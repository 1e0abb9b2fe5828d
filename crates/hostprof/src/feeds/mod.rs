//! How throughput gets from a benchmark to a recorder: the socket's two ends, and the command between.

pub mod cli;
mod connections;
mod intake;
mod link;
mod listener;
mod load;
mod logs;
mod origin;
mod socket;
mod tap;

pub use intake::Polled;
pub use listener::Feeds;
pub use load::{Load, exit_code};
pub use origin::{Origin, Scope};
pub use socket::SocketArg;

use nix::time::ClockId;
use std::io::Write;
use std::time::Duration;

/// `CLOCK_MONOTONIC`, which a feed and a recorder share.
fn now_us() -> i64 {
    ClockId::CLOCK_MONOTONIC.now().map_or(0, |now| Duration::from(now).as_micros() as i64)
}

/// Unlike `eprintln!`, it does not panic if the reader has gone.
fn say(program: &str, text: &str) {
    let _ = std::io::stderr().write_all(format!("{program}: {}\n", printable(text, 1000)).as_bytes());
}

fn printable(text: &str, most_characters: usize) -> String {
    text.chars().take(most_characters).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
