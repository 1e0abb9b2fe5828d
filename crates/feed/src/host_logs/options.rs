//! What a user may know of host logs that they do not say.

#[derive(Clone, Debug, Default)]
pub struct HostOptions {
    /// The time between the reports of a log that has no times.
    pub interval_s: Option<f64>,
    /// How long before the benchmark the logs began.
    pub lead_s: Option<f64>,
    pub cpus: Option<u32>,
    /// The devices that hold the database. If it is empty, the busy disks are taken.
    pub devices: Vec<String>,
}
