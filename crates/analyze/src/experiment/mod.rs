//! The statistics of `hostprof ab`, which alternates two sides until it is sure. `docs/ab.md` has the method.
//!
//! A round has one turn of each side, in the order that a coin decides. The [`Rule`] says when there
//! have been enough. In a live experiment a turn is a [`Slice`] of one run, and the [`Pacer`] says how
//! long. The [`Journal`] holds the rounds, and makes a diff of them and the recordings.

mod checks;
mod conclusion;
mod journal;
mod pacer;
mod parts;
#[cfg(test)]
mod replays;
mod rule;
mod slice;

pub use journal::{Journal, Judged, Round, Turn};
pub use pacer::{Decision, Pacer, RoundPlan};
pub use rule::Rule;
pub use slice::Slice;
