//! The description of a server's counters. A counter needs no entry to be recorded or shown.

use crate::program::lists;
use serde::Serialize;

/// Names are given as lists of words, in which `*` at either end of a word stands for any text.
#[derive(Debug, PartialEq)]
pub struct Counters {
    /// The counter of all the work that the server is given.
    pub work: &'static str,
    /// The level of open connections.
    pub connections: &'static str,
    /// Levels. Any other number is taken to count events, unless it is seen to fall.
    pub(crate) gauges: &'static str,
    /// Numbers that say nothing of the load: clocks, identifiers, peaks and running averages.
    pub(crate) incidental: &'static str,
    /// Counters that the server lists only once they are not 0.
    pub(crate) listed_when_used: &'static str,
    /// Counters whose subject is a kind of process, a command or the like, and not a user's table.
    pub(crate) public_subjects: &'static str,
    /// Counters that a poll itself moves, and the most that one poll can add to each.
    pub(crate) moved_by_polls: &'static [(&'static str, f64)],
    /// Levels that count our own connection.
    pub(crate) count_our_session: &'static str,
    /// Names, words, topic, and the settings that bear on them. The first row that fits counts, and
    /// of names that say the same, the first that changed is shown.
    pub(crate) meanings: &'static [(&'static str, &'static str, Topic, &'static str)],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Meaning {
    /// What is counted, in the plural: `sort merge passes`.
    pub words: &'static str,
    pub topic: Topic,
    /// A list of the server's settings and the load's options.
    pub settings: &'static str,
    /// The place of its name among those that have these words.
    pub preference: usize,
}

/// The kind of work that a counter counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Scan,
    Sort,
    TemporaryTable,
    Join,
    Connect,
    Parse,
    OpenTable,
    Checkpoint,
    FullPageImage,
    LogSpace,
    LogWrite,
    Commit,
    CacheMiss,
    RowLock,
    TableLock,
    Retry,
    OldVersions,
    Vacuum,
    Logging,
    Tls,
    Save,
    Eviction,
    Replication,
    Write,
    Read,
    Traffic,
    /// The transactions that the server counts, as against those of the load.
    Transactions,
}

impl Counters {
    pub(crate) const UNKNOWN: Self = Self {
        work: "",
        connections: "",
        gauges: "",
        incidental: "",
        listed_when_used: "",
        public_subjects: "",
        moved_by_polls: &[],
        count_our_session: "",
        meanings: &[],
    };

    pub fn is_gauge(&self, name: &str) -> bool {
        lists(self.gauges, name)
    }

    pub fn is_incidental(&self, name: &str) -> bool {
        lists(self.incidental, name)
    }

    pub fn is_listed_when_used(&self, name: &str) -> bool {
        lists(self.listed_when_used, name)
    }

    pub fn has_public_subject(&self, name: &str) -> bool {
        lists(self.public_subjects, name)
    }

    pub fn most_from_a_poll(&self, name: &str) -> Option<f64> {
        self.moved_by_polls.iter().find(|(names, _)| lists(names, name)).map(|(_, most)| *most)
    }

    pub fn counts_our_session(&self, name: &str) -> bool {
        lists(self.count_our_session, name)
    }

    pub fn meaning(&self, name: &str) -> Option<Meaning> {
        self.meanings.iter().find_map(|&(names, words, topic, settings)| {
            let preference = names.split_ascii_whitespace().position(|pattern| lists(pattern, name))?;
            Some(Meaning { words, topic, settings, preference })
        })
    }
}
