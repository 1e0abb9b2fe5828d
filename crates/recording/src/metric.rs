//! Metric declarations, and the readings that collectors hand to the recorder.

use crate::Histogram;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The increase during a tick.
    Counter,
    /// The level at a tick's end.
    Gauge,
    /// The latencies of the events of a tick.
    Histogram,
}

/// Declared once, in [`crate::metrics`], and copied into each recording.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Metric {
    pub name: Cow<'static, str>,
    pub kind: Kind,
    pub unit: Cow<'static, str>,
    pub help: Cow<'static, str>,
}

impl Metric {
    const fn new(kind: Kind, name: &'static str, unit: &'static str, help: &'static str) -> Self {
        Self { name: Cow::Borrowed(name), kind, unit: Cow::Borrowed(unit), help: Cow::Borrowed(help) }
    }

    pub const fn counter(name: &'static str, unit: &'static str, help: &'static str) -> Self {
        Self::new(Kind::Counter, name, unit, help)
    }

    pub const fn gauge(name: &'static str, unit: &'static str, help: &'static str) -> Self {
        Self::new(Kind::Gauge, name, unit, help)
    }

    pub const fn histogram(name: &'static str, help: &'static str) -> Self {
        Self::new(Kind::Histogram, name, "ns", help)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Number(u64),
    Histogram(Histogram),
    /// Not measured, and why.
    Missing(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    pub metric: &'static Metric,
    /// The device, interface or the like; empty where there is only one.
    pub instance: String,
    pub value: Value,
}

/// All that was read in one tick. A series that was read before and is left out is missing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Readings(pub Vec<Reading>);

impl Readings {
    /// A counter's increase or a gauge's level.
    pub fn value(&mut self, metric: &'static Metric, instance: &str, value: u64) {
        self.push(metric, instance, Value::Number(value));
    }

    pub fn histogram(&mut self, metric: &'static Metric, instance: &str, events: Histogram) {
        self.push(metric, instance, Value::Histogram(events));
    }

    pub fn missing(&mut self, metric: &'static Metric, instance: &str, reason: impl Into<String>) {
        self.push(metric, instance, Value::Missing(reason.into()));
    }

    pub fn get(&self, name: &str, instance: &str) -> Option<&Value> {
        let is_it = |reading: &&Reading| reading.metric.name == name && reading.instance == instance;
        self.0.iter().find(is_it).map(|reading| &reading.value)
    }

    fn push(&mut self, metric: &'static Metric, instance: &str, value: Value) {
        self.0.push(Reading { metric, instance: instance.to_owned(), value });
    }
}
