//! Everything that is read without tracing the scheduler.
