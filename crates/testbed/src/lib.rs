//! Private database servers and guests for the tests of hostprof.

pub mod guest;
pub mod mix;
pub mod servers;
