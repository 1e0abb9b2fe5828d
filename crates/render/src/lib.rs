//! Analysis results as terminal text, Markdown, JSON, HTML and exports. It computes no figures.

// So that a new cause, warning or reason cannot silently get another one's words.
#![warn(clippy::wildcard_enum_match_arm)]

pub mod export;
pub mod glyphs;
pub mod html;
pub mod json;
mod page;
pub mod text;
pub mod top;
pub mod units;
mod views;
pub mod words;

pub use page::{Page, Terminal, printable};
