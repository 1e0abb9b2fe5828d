//! What `report`, `diff` and `table` say, and the statistics behind it.

pub mod stats;
