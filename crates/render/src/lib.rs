//! Analysis results as terminal text, Markdown, JSON, HTML and exports. It computes no figures.

pub mod glyphs;
pub mod json;
mod page;
pub mod text;

pub use page::{Page, Terminal, printable};
