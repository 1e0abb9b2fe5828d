//! `hostprof record`.
