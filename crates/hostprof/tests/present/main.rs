//! `report`, `diff` and `table`, run on recordings with planted figures.

mod damaged;
mod diff;
mod files;
mod made;
mod recorded;
mod report;
mod table;
