//! The commands that show recordings, run on real ones and on ones with planted figures.

mod activities;
mod answers;
mod broken;
mod browser;
mod damaged;
mod diff;
mod export;
mod files;
mod hidden;
mod html;
mod levels;
mod long;
mod made;
mod phones;
mod recorded;
mod released;
mod report;
mod rules;
mod shop;
mod statements;
mod table;
mod top;
mod traced;
