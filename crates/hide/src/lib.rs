//! `--hide-names`: masks the user's names in what was loaded, so that no output can show them.

mod masks;
mod recording;

pub use masks::Masks;
