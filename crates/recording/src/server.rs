//! What the database server says of itself when it is asked: its counters, indexes and relations.
//!
//! A poll has a time of its own, since the server answers when it can and no tick waits for it.

use crate::Spill;
use crate::packed::{Items, Packed};
use serde::{Deserialize, Serialize, Serializer};
use std::collections::BTreeMap;
use std::iter::Peekable;

/// The name of the collector that logs in to the server.
pub const SERVER_COLLECTOR: &str = "server";

/// A number that the server keeps. Whether it counts events or is a level is decided when it is read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "(String, String)", into = "(String, String)")]
pub struct Counter {
    pub name: String,
    /// The table, command or the like. Empty for a counter of the whole server.
    pub subject: String,
}

impl Counter {
    pub fn new(name: impl Into<String>, subject: impl Into<String>) -> Self {
        Self { name: name.into(), subject: subject.into() }
    }
}

impl From<(String, String)> for Counter {
    fn from((name, subject): (String, String)) -> Self {
        Self { name, subject }
    }
}

impl From<Counter> for (String, String) {
    fn from(counter: Counter) -> Self {
        (counter.name, counter.subject)
    }
}

/// One reading of all counters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Poll {
    pub at_us: i64,
    /// The time since the poll before was not measured, so the changes say nothing about the load.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub follows_gap: bool,
    /// Pairs of a counter's number and its change. A counter's first change is from 0.
    #[serde(serialize_with = "without_empty_fractions")]
    pub changes: Vec<f64>,
}

impl Poll {
    pub(crate) fn pairs(&self) -> impl Iterator<Item = (u64, f64)> {
        self.changes.as_chunks().0.iter().map(|[number, change]| (*number as u64, *change))
    }
}

fn without_empty_fractions<S: Serializer>(numbers: &[f64], serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Number {
        Whole(i64),
        Other(f64),
    }
    serializer.collect_seq(numbers.iter().map(|&number| match number as i64 {
        whole if whole as f64 == number => Number::Whole(whole),
        _ => Number::Other(number),
    }))
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Index {
    pub table: String,
    pub name: String,
    /// An expression may hold literals, so it is written as `?`.
    pub columns: Vec<String>,
}

/// The server's indexes and relations from a moment on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Catalog {
    pub at_us: u64,
    /// The database whose indexes these are. Empty for all databases.
    pub database: String,
    /// None if they could not be read, or were too many.
    pub indexes: Option<Vec<Index>>,
    /// PostgreSQL's tables and indexes, by the numbers of database and file: `5/16399`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub relations: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default)]
pub struct ServerReadings {
    pub counters: Vec<CounterHistory>,
    /// The polls, less their changes.
    pub polls: Vec<Poll>,
    pub catalogs: Vec<Catalog>,
}

#[derive(Clone, Debug)]
pub struct CounterHistory {
    pub counter: Counter,
    /// Its value at each poll at which it changed.
    points: Packed<f64>,
    latest: Option<f64>,
    /// How often it was lower than at the poll before.
    pub falls: usize,
    /// The last poll at which it changed.
    pub last_change: usize,
}

impl CounterHistory {
    /// None before the server first gave it.
    pub fn at(&self, poll: usize) -> Option<f64> {
        self.lookup()(poll)
    }

    /// As [`Self::at`], and far quicker for many polls that are mostly in order.
    pub fn lookup(&self) -> impl FnMut(usize) -> Option<f64> {
        let (mut later, mut found) = (None::<Peekable<Items<f64>>>, None::<(usize, f64)>);
        move |poll| {
            if found.is_some_and(|(at, _)| at > poll) {
                (later, found) = (None, None);
            }
            let later = later.get_or_insert_with(|| self.points.near(poll).peekable());
            while let Some(point) = later.next_if(|(at, _)| *at <= poll) {
                found = Some(point);
            }
            found.map(|(_, value)| value)
        }
    }
}

impl ServerReadings {
    pub(crate) fn define(&mut self, counters: Vec<Counter>, spill: &Spill) {
        let history = |counter| CounterHistory {
            counter,
            points: Packed::new(spill),
            latest: None,
            falls: 0,
            last_change: 0,
        };
        self.counters.extend(counters.into_iter().map(history));
    }

    pub(crate) fn push(&mut self, poll: Poll) -> Result<(), String> {
        if self.polls.last().is_some_and(|last| poll.at_us < last.at_us) {
            return Err("a poll is earlier than the one before".into());
        }
        for (number, change) in poll.pairs() {
            let history = self.counters.get_mut(number as usize);
            let history = history.ok_or_else(|| format!("counter {number} is used but not defined"))?;
            let value = history.latest.unwrap_or(0.0) + change;
            if value.abs() > 1e30 {
                return Err(format!("counter {number} has an impossible value"));
            }
            history.falls +=
                usize::from(history.latest.replace(value).is_some_and(|earlier| value < earlier));
            history.last_change = self.polls.len();
            history.points.push(self.polls.len(), &value);
        }
        self.polls.push(Poll { changes: Vec::new(), ..poll });
        Ok(())
    }
}

/// The value of each counter, by its number, after some polls.
#[derive(Clone, Default)]
pub(crate) struct PolledValues {
    pub at_us: i64,
    pub values: BTreeMap<u64, f64>,
}

impl PolledValues {
    pub fn take(&mut self, poll: &Poll) {
        self.at_us = poll.at_us;
        poll.pairs().for_each(|(number, change)| *self.values.entry(number).or_default() += change);
    }
}
