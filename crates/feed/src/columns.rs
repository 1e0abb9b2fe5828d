//! The user's choice of a table's columns.

/// The columns of a CSV file, where the user has chosen them.
#[derive(Clone, Debug, Default)]
pub struct ColumnNames {
    pub time: Option<String>,
    pub throughput: Option<String>,
    /// The mean latency.
    pub latency: Option<String>,
    pub errors: Option<String>,
    pub threads: Option<String>,
}

impl ColumnNames {
    pub(crate) fn chosen(&self) -> impl Iterator<Item = &String> {
        [&self.time, &self.throughput, &self.latency, &self.errors, &self.threads].into_iter().flatten()
    }
}
