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
    pub name: String,
}
