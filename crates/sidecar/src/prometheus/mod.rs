//! `/metrics` for Prometheus. `docs/prometheus.md` describes the series.

mod exporter;
mod heaviest;
mod http;
mod readings;
mod registry;
mod server;
mod statements;

pub use exporter::Exporter;
pub use http::{Reply, Scrapes};
pub use server::ServerMetrics;
