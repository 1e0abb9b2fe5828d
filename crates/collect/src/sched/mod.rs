//! The scheduler tracer.
