//! Benchmark output and database counters as throughput windows.
