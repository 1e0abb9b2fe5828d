//! Stacks of real processes, unwound and named by the real worker.

mod afterwards;
mod bad_binaries;
mod fixture;
mod naming;
mod servers;
mod sessions;
mod unwinding;
