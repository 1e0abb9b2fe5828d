//! One line of a budget.

use crate::Cause;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What a line is about. Build it with [`Key::new`], so that a further field needs no change to callers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Key {
    pub cause: Cause,
    pub mechanism: Mechanism,
    pub subject: Option<Subject>,
}

/// How a cause took time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mechanism {
    Running,
    /// On a CPU, waiting for a lock.
    Spinning,
    /// In the run queue, behind a process or, with no subject, the target itself.
    Queued,
    /// The load generator was in the run queue, behind the same.
    ClientQueued,
    /// Asleep on a file or a device.
    Io,
    /// Asleep on a lock, or at some place in the code.
    Waiting,
    /// Asleep on a lock, while its holder was held up by the cause.
    Behind,
    /// Requests waited for a worker that was busy with the cause.
    Backlog,
    /// Requests came due while every connection of the load was held up by the cause.
    Overdue,
    /// The time was not seen, and a disk was busy with the cause meanwhile.
    Meanwhile,
    /// Clients waited for their new connections to be set up.
    Connecting,
    /// The target's background work, or a neighbour, left too few CPUs for the requests and the load generator.
    Crowded,
    /// No thread of the target had the request.
    Outside,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Lock(String),
    File(String),
    Device(String),
    Process(String),
    /// A function and its nearest callers.
    Code(String),
    /// A session that is not the load's.
    Session {
        client: String,
        statement: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub seconds: f64,
    pub provenance: Provenance,
    /// The standard error of `seconds`. None where it has not been worked out.
    pub error: Option<f64>,
}

/// The surest first. A sum is as sure as the least sure of its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Provenance {
    /// Every such interval was timed.
    Measured,
    /// A timed total, split by samples.
    Sampled,
    /// Inferred from other figures.
    Estimated,
}

impl Mechanism {
    /// The request waited for its turn at a CPU or a worker. That time follows from the work of others.
    pub fn is_queueing(self) -> bool {
        matches!(self, Self::Queued | Self::ClientQueued | Self::Backlog | Self::Overdue | Self::Crowded)
    }
}

impl Key {
    pub fn new(cause: Cause, mechanism: Mechanism) -> Self {
        Self { cause, mechanism, subject: None }
    }

    pub fn about(self, subject: impl Into<Option<Subject>>) -> Self {
        Self { subject: subject.into(), ..self }
    }

    pub fn subject_name(&self) -> Option<&str> {
        use Subject::*;
        self.subject.as_ref().map(
            |(Lock(name)
             | File(name)
             | Device(name)
             | Process(name)
             | Code(name)
             | Session { client: name, .. })| name.as_str(),
        )
    }

    pub(super) fn provenance(&self, is_traced: bool) -> Provenance {
        use Mechanism::*;
        match self.mechanism {
            Running if !is_traced && self.cause == Cause::Cpu => Provenance::Measured,
            _ if !is_traced || matches!(self.cause, Cause::Steal | Cause::Retries) => Provenance::Estimated,
            Io | Waiting | Behind => Provenance::Measured,
            Running | Spinning | Queued => Provenance::Sampled,
            ClientQueued | Backlog | Overdue | Meanwhile | Connecting | Crowded | Outside => {
                Provenance::Estimated
            }
        }
    }
}

/// Adds `more` times `factor`. Errors are taken to be independent.
pub(super) fn add_lines(sums: &mut BTreeMap<Key, Line>, more: &BTreeMap<Key, Line>, factor: f64) {
    for (key, line) in more {
        let sum = sums.entry(key.clone()).or_insert(Line { seconds: 0.0, error: Some(0.0), ..*line });
        sum.seconds += line.seconds * factor;
        sum.provenance = sum.provenance.max(line.provenance);
        sum.error = sum.error.zip(line.error).map(|(sum, error)| sum.hypot(error * factor));
    }
}

/// What a budget rests on, or had to assume.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    Traced,
    FromProc,
    ElapsedAsBusyTime,
    /// The feed has no client count, so this many request threads stand in for it.
    WorkersAsClients(f64),
    NoMeanLatency,
    /// Threads were busy for longer than clients waited.
    ScaledDown,
    /// Much of the time is [`Mechanism::Overdue`].
    Overdue,
    /// Much of the time is [`Mechanism::Backlog`].
    Backlog,
    /// Some of the time is [`crate::Cause::Retries`].
    Retries,
}
