//! The host's figures, against independent ones and on kernel files with planted faults.

mod comparing;
mod disks;
mod doctor;
mod guests;
mod imitated;
mod limits;
mod manual;
mod memory;
mod odd_counters;
mod packages;
mod processes;
mod recorded;
mod rig;
mod secrets;
mod tables;
