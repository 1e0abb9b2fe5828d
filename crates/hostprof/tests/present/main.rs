//! `report`, `diff` and `table`, run on recordings with planted figures.

mod diff;
mod files;
mod made;
mod report;
mod table;
