//! The commands that show recordings, run on real ones and on ones with planted figures.

mod browser;
mod damaged;
mod diff;
mod export;
mod files;
mod html;
mod made;
mod recorded;
mod report;
mod table;
mod top;
mod traced;
