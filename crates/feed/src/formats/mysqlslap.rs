//! mysqlslap and mariadb-slap, which print only a summary for each number of clients.

use super::Format;
use crate::runs::{Out, Runs};
use crate::scan::{after, leading, past, plain_name};
use hostprof_known::tools::mysqlslap::{LOAD_TYPES, MYSQLSLAP};
use hostprof_recording::{Failure, FeedEnd, FeedTotals};

pub struct MysqlSlap {
    pub(super) runs: Runs,
    seconds: Option<f64>,
    clients: Option<f64>,
    /// The tool may print a summary, and exit with 0, although a client has given up.
    failure: Option<Failure>,
}

impl Default for MysqlSlap {
    fn default() -> Self {
        Self { runs: Runs::new(MYSQLSLAP.name, "queries"), seconds: None, clients: None, failure: None }
    }
}

impl Format for MysqlSlap {
    fn line(&mut self, line: &str, out: &mut Out) -> bool {
        let line = line.trim_ascii();
        if let Some(seconds) = after(line, "Average number of seconds to run all queries:") {
            self.seconds = Some(seconds);
        } else if let Some(clients) = after(line, "Number of clients running queries:") {
            self.clients = Some(clients);
        } else if let Some(queries) = after(line, "Average number of queries per client:") {
            self.end(queries, out);
        } else if let Some(engine) = line.strip_prefix("Running for engine ") {
            plain_name(engine).inspect(|engine| self.runs.label("engine", engine));
        } else if let Some(message) =
            past(line, "slap: ").filter(|it| it.starts_with("Cannot ") || it.starts_with("Error "))
        {
            let is_refusal = message.starts_with("Error when connecting");
            self.failure = Some(if is_refusal { Failure::NoConnection } else { Failure::ClientsAborted });
        } else {
            return self.csv_row(line, out).is_some()
                || line.contains("number of seconds to run all queries");
        }
        true
    }

    fn finish(&mut self, out: &mut Out) {
        if let Some(why) = self.failure.take() {
            self.runs.fail(out, why);
        }
    }

    fn advice(&self) -> &'static str {
        MYSQLSLAP.advice
    }
}

impl MysqlSlap {
    /// The engine, the type of load, the mean, least and most seconds, the clients, and the queries of each.
    fn csv_row(&mut self, line: &str, out: &mut Out) -> Option<()> {
        let mut cells = line.split(',');
        let (engine, test) = (cells.next()?, cells.next().filter(|test| LOAD_TYPES.contains(test))?);
        let figures: Option<Vec<_>> = cells.map(|cell| Some(leading(cell)?.0)).collect();
        let [seconds, _, _, clients, queries] = figures?.try_into().ok()?;
        plain_name(engine).inspect(|engine| self.runs.label("engine", engine));
        self.runs.label("test", test);
        (self.seconds, self.clients) = (Some(seconds), Some(clients));
        self.end(queries, out);
        Some(())
    }

    fn end(&mut self, queries_per_client: f64, out: &mut Out) {
        let Some((seconds, clients)) = self.seconds.take().zip(self.clients.take()) else { return };
        // The tool does not count the queries that it generates, unless it is told how many to send.
        let is_counted = queries_per_client > 0.0;
        self.runs.next.unit = if is_counted { "queries" } else { "iterations" }.into();
        self.runs.label("threads", clients);
        let repeats = f64::from(out.hints.repeats.unwrap_or(1));
        let totals = FeedTotals {
            ops: repeats * if is_counted { clients * queries_per_client } else { 1.0 },
            seconds: repeats * seconds,
            clients: is_counted.then_some(clients as u32),
            mean_latency_us: is_counted.then(|| seconds * 1e6 / queries_per_client),
            ..FeedTotals::default()
        };
        // Errors are printed at once and summaries later, so any summary may be of the run that failed.
        self.runs.end(out, FeedEnd { failure: self.failure.take(), ..self.runs.ending(Some(totals)) });
        self.runs.next.labels.clear();
    }
}
