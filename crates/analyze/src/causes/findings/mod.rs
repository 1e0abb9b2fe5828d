//! Joins the measurements that agree into a few findings, from which `hostprof-render` words its answer.
//!
//! Causes are in the kernel's terms, and one fault often shows in several: a small redo log as `lock`,
//! `disk` and `cpu`. So the budget is regrouped by [`Theme`], and each theme that matters gets its statement,
//! its counter and its setting.

mod advice;
mod counters;
mod cpu;
mod detail;
mod finding;
mod host_speed;
mod neighbours;
mod rank;
mod settings;
mod themes;

pub use finding::{Advice, Detail, Finding, NamedStatement, Theme};
pub use host_speed::HostSpeed;
pub(super) use rank::Sources;
