//! What a user may know of host logs that they do not say.

#[derive(Clone, Debug, Default)]
pub struct HostOptions {
    /// The time between the reports of a log that has no times.
    pub interval_s: Option<f64>,
    /// How long before the benchmark the logs began.
    pub lead_s: Option<f64>,
    pub cpus: Option<u32>,
    /// Those that hold the database. With none, the busy disks stand in.
    pub devices: Vec<String>,
}
