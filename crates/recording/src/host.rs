//! Facts about the host and the target that are not numbers over time.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Settings by name. The first value of a name holds at the start, the last at the end.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    pub at_us: u64,
    pub values: BTreeMap<String, String>,
}

/// A block device that holds files of the target. A later entry of the same name replaces it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Device {
    /// The name in `/proc/diskstats`.
    pub name: String,
    /// `MAJOR:MINOR` of the device, and of each file system on it that has a number of its own.
    pub numbers: Vec<String>,
    /// The name that device-mapper gives it.
    pub alias: Option<String>,
    /// What the target keeps there: `data`, `log` or both.
    pub holds: Vec<String>,
    /// The devices that carry its I/O. They count the same I/O again, so layers are never added.
    pub lower: Vec<String>,
}
