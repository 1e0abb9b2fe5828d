//! The BPF programs of hostprof and the layouts they share with Rust.
