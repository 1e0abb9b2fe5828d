//! Kernel state as readings: procfs, perf events and eBPF. All of hostprof's calls into the
//! kernel that need `unsafe` are here.
#![allow(unsafe_code)]

pub mod host;
mod mapped;
pub mod sched;
