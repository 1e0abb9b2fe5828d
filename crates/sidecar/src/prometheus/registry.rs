//! Series by name and labels, and their text in Prometheus's format.

use hostprof_recording::{Histogram, Kind};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

/// Buckets end at these powers of two of nanoseconds, 16 µs to 8.6 s, as some of a recording's do.
const BUCKET_POWERS: RangeInclusive<usize> = 14..=33;

pub type Labels<'a> = [(&'static str, &'a str)];
type OwnedLabels = Vec<(&'static str, String)>;

#[derive(Clone)]
pub struct Family {
    /// Without `hostprof_`.
    pub name: Cow<'static, str>,
    pub kind: Kind,
    pub help: &'static str,
}

impl Family {
    pub const fn counter(name: &'static str, help: &'static str) -> Self {
        Self { name: Cow::Borrowed(name), kind: Kind::Counter, help }
    }

    pub const fn gauge(name: &'static str, help: &'static str) -> Self {
        Self { name: Cow::Borrowed(name), kind: Kind::Gauge, help }
    }

    pub const fn histogram(name: &'static str, help: &'static str) -> Self {
        Self { name: Cow::Borrowed(name), kind: Kind::Histogram, help }
    }
}

#[derive(Default)]
pub struct Registry(BTreeMap<String, (Family, BTreeMap<OwnedLabels, Sample>)>);

#[derive(Default)]
struct Sample {
    value: f64,
    events: Histogram,
}

fn owned(labels: &Labels) -> OwnedLabels {
    labels.iter().map(|(name, value)| (*name, value.to_string())).collect()
}

impl Registry {
    pub fn set(&mut self, family: &Family, labels: &Labels, value: f64) {
        self.sample(family, labels).value = value;
    }

    pub fn add(&mut self, family: &Family, labels: &Labels, value: f64) {
        self.sample(family, labels).value += value;
    }

    pub fn observe(&mut self, family: &Family, labels: &Labels, events: &Histogram) {
        self.sample(family, labels).events.merge(events);
    }

    /// What is not measured is absent, and not zero.
    pub fn remove(&mut self, family: &Family, labels: &Labels) {
        if let Some((_, series)) = self.0.get_mut(&*family.name) {
            series.remove(&owned(labels));
        }
    }

    pub fn remove_all_with(&mut self, label: (&'static str, &str)) {
        for (_, series) in self.0.values_mut() {
            series.retain(|labels, _| !labels.iter().any(|(name, value)| (*name, value.as_str()) == label));
        }
    }

    fn sample(&mut self, family: &Family, labels: &Labels) -> &mut Sample {
        let (_, series) =
            self.0.entry(family.name.to_string()).or_insert_with(|| (family.clone(), BTreeMap::new()));
        series.entry(owned(labels)).or_default()
    }
}

fn escaped(text: &str) -> String {
    text.replace('\\', r"\\").replace('\n', r"\n")
}

impl fmt::Display for Registry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (name, (family, series)) in self.0.iter().filter(|(_, (_, series))| !series.is_empty()) {
            let kind = format!("{:?}", family.kind).to_lowercase();
            writeln!(f, "# HELP hostprof_{name} {}\n# TYPE hostprof_{name} {kind}", escaped(family.help))?;
            for (labels, Sample { value, events }) in series {
                let mut line = |suffix: &str, limit: Option<String>, value: f64| {
                    let pairs = labels.iter().cloned().chain(limit.map(|limit| ("le", limit)));
                    let pairs = pairs
                        .map(|(label, text)| format!("{label}=\"{}\"", escaped(&text).replace('"', "\\\"")));
                    match Vec::from_iter(pairs).join(",") {
                        none if none.is_empty() => writeln!(f, "hostprof_{name}{suffix} {value}"),
                        pairs => writeln!(f, "hostprof_{name}{suffix}{{{pairs}}} {value}"),
                    }
                };
                if family.kind != Kind::Histogram {
                    line("", None, *value)?;
                    continue;
                }
                for end in BUCKET_POWERS.map(|power| power * Histogram::BUCKETS_PER_DOUBLING) {
                    let below: u64 =
                        events.buckets().filter(|(bucket, _)| *bucket < end).map(|(_, count)| count).sum();
                    line("_bucket", Some((Histogram::lower_bound(end) / 1e9).to_string()), below as f64)?;
                }
                let middle = |bucket| {
                    f64::midpoint(Histogram::lower_bound(bucket), Histogram::lower_bound(bucket + 1))
                };
                let sum =
                    events.buckets().fold(0.0, |sum, (bucket, count)| sum + middle(bucket) * count as f64);
                line("_bucket", Some("+Inf".into()), events.count() as f64)?;
                line("_sum", None, sum / 1e9)?;
                line("_count", None, events.count() as f64)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outside_text_stays_a_label_and_buckets_are_cumulative() {
        let (mut registry, mut events) = (Registry::default(), Histogram::default());
        registry.add(&Family::counter("x_total", "X."), &[("lock", "a\"} 1\n\\")], 2.0);
        events.add(Histogram::bucket_of(1_000_000), 3);
        events.add(Histogram::bucket_of(1_100_000), 1);
        registry.observe(&Family::histogram("y_seconds", "Y."), &[], &events);
        let page = registry.to_string();
        for line in [
            r#"hostprof_x_total{lock="a\"} 1\n\\"} 2"#,
            r#"hostprof_y_seconds_bucket{le="0.000524288"} 0"#,
            r#"hostprof_y_seconds_bucket{le="0.001048576"} 3"#,
            r#"hostprof_y_seconds_bucket{le="0.002097152"} 4"#,
            "hostprof_y_seconds_count 4",
        ] {
            assert!(page.lines().any(|shown| shown == line), "{line} is not in\n{page}");
        }
    }
}
