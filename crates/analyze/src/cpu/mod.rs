//! CPU time by activity and by caller, with its sampling error.
//!
//! The CPU time of a run is exact. Only its split among stacks is sampled, so the samples under any
//! function are a binomial count.

mod callers;
mod part;
mod samples;
mod split;

pub use part::CpuPart;
pub(crate) use part::sampling_error;
pub(crate) use samples::Samples;
pub use split::CpuSplit;
