//! Disks, CPU, memory, network and settings: the host's side of a report and of a diff.
//!
//! Functions take the runs of one side as a slice of [`Span`](crate::Span), and pool them.

pub(crate) mod catalogue;
mod disk_table;
pub(crate) mod evidence;
mod figures;
mod formula;
mod load_options;
mod settings;
mod timeline;
mod types;
mod warnings;

pub use catalogue::{compound_figures, figure_key};
pub use disk_table::disks;
pub use evidence::{LinkLimit, Observation};
pub use figures::{compare, sections, timelines};
pub use formula::Absence;
pub use load_options::LOAD;
pub use settings::{rank_settings, settings, settings_diff};
pub use timeline::Timeline;
pub use types::*;
pub use warnings::{Warning, like_for_like, warnings};
