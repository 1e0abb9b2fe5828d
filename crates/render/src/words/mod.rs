//! The sentence for each kind of evidence, advice, warning and error. Every format uses these.

mod activity;
mod advice;
mod blockers;
mod evidence;
mod figures;
mod finding;
mod host;
mod problems;
mod settings;
mod story;

pub(crate) use advice::advice;
pub(crate) use blockers::{blocker, waiter};
pub(crate) use evidence::{cpu_holder, evidence, method};
pub use figures::COUNTERS_MIX_SIDES;
pub(crate) use figures::figure_help;
pub(crate) use finding::Wording;
pub(crate) use host::{absence, disk_note};
pub(crate) use problems::{diff_warnings, no_speed, symbol_advice, warnings};
pub use problems::{error, feed_warning};
pub(crate) use story::{Elsewhere, Story, few_settings, within_limit};
