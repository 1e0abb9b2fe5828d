//! All the time that a run's requests took, with each second put to one cause.
//! `docs/architecture.md` explains the accounting.

mod accounts;
mod client;
mod difference;
mod excess;
mod facts;
mod holders;
mod ledger;
mod line;
mod outside;
mod pool;
mod running;
mod squeeze;
mod statements;
mod untraced;
mod waits;

pub(crate) use accounts::accounts;
pub use difference::Difference;
pub use facts::OtherSession;
pub(crate) use facts::{Facts, WaitFor};
pub use hostprof_known::databases::postgres::ADVISORY_LOCK;
pub use line::{Key, Line, Mechanism, Method, Provenance, Subject};
pub use statements::StatementLines;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::collections::BTreeMap;
use std::ops::AddAssign;

/// The time of one run, or the sum of several. Subtracting two gives a [`Difference`].
///
/// Only budgets of one call to [`Budget::of_each`] are sure to agree in `measure` and `is_traced`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    pub measure: Measure,
    /// False if it comes from /proc, and not from a trace of the scheduler.
    pub is_traced: bool,
    pub runs: usize,
    /// The length of the runs.
    pub seconds: f64,
    /// The units of work that they did. 0 with no feed.
    pub ops: f64,
    /// Summed over all requests. Stored as a list of pairs, since JSON has only strings for keys.
    #[serde(serialize_with = "to_pairs", deserialize_with = "from_pairs")]
    pub lines: BTreeMap<Key, Line>,
    /// The same time by the statement's text, as far as it is a statement's. None if a run has no statements.
    pub statements: Option<BTreeMap<String, StatementLines>>,
    pub methods: Vec<Method>,
}

/// The quantity that is split among causes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// Seconds for one unit of work: clients over throughput.
    #[default]
    TimePerUnit,
    /// Mean seconds of latency, under a fixed rate.
    Latency,
    /// Seconds for a whole job with no feed.
    Elapsed,
    /// Seconds of thread time each second: a server with no feed, or a dip with next to no work.
    BusyThreads,
}

impl Budget {
    /// The seconds of all lines.
    pub fn total(&self) -> f64 {
        self.lines.values().map(|line| line.seconds).sum()
    }
}

impl AddAssign<&Self> for Budget {
    fn add_assign(&mut self, more: &Self) {
        (self.measure, self.is_traced) = (more.measure, more.is_traced);
        let own = if self.runs == 0 { Some(BTreeMap::new()) } else { self.statements.take() };
        self.statements = own.zip(more.statements.as_ref()).map(|(mut sums, more)| {
            more.iter().for_each(|(text, lines)| *sums.entry(text.clone()).or_default() += lines);
            sums
        });
        self.runs += more.runs;
        self.seconds += more.seconds;
        self.ops += more.ops;
        line::add_lines(&mut self.lines, &more.lines, 1.0);
        self.methods = united(&self.methods, &more.methods);
    }
}

fn united(methods: &[Method], more: &[Method]) -> Vec<Method> {
    methods.iter().chain(more.iter().filter(|method| !methods.contains(method))).copied().collect()
}

fn to_pairs<S: Serializer>(lines: &BTreeMap<Key, Line>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(lines)
}

fn from_pairs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<Key, Line>, D::Error> {
    Vec::<(Key, Line)>::deserialize(deserializer).map(BTreeMap::from_iter)
}
