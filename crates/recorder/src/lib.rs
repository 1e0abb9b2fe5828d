//! Records a host, a target and the feeds of its benchmarks.
//!
//! A [`Recorder`] reads the collectors on one clock, and [`feeds::Feeds`] receives throughput from
//! other processes. The [`EventLoop`] waits for both, and for signals, on behalf of a [`Handler`]:
//! [`capture`] writes one file, `top` draws a screen, and the sidecar keeps runs.

mod alarm;
pub mod capture;
mod duration;
mod event_loop;
pub mod feeds;
mod file;
mod processes;
mod recorder;
mod schedule;
mod server;
mod stacks;
mod statements;
mod stderr;
mod target;
mod terminate;
mod user;

pub use duration::{parse_duration, parse_seconds};
pub use event_loop::{EventLoop, Handler, Signals, Step, block_on};
pub use hostprof_collect::sched::Parties;
pub use processes::family;
pub use recorder::{Plan, Probes, Recorder};
pub use server::{Count, Login, WorkCounter};
pub use stderr::{say, say_as, say_what_is_missing, show_status};
pub use target::Target;
pub use user::User;
