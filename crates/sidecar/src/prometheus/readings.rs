//! A recorder's readings as series. Names and units follow from each metric's own declaration, so a
//! new metric needs nothing here.

use super::heaviest::Heaviest;
use super::registry::{Family, Registry};
use hostprof_recording::{Kind, Metric, Readings, Value};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// The labels whose number of values has to be limited. The kernel fixes the instances of other metrics.
const BOUNDED_LABELS: [&str; 2] = ["device", "interface"];
const MOST_INSTANCES: usize = 24;
const LEFT_OUT: Family =
    Family::gauge("instances_left_out", "Devices and interfaces that are beyond the limit on series.");
/// The starts of the names of metrics that are about one server, and not about the host.
const OF_A_SERVER: [&str; 7] = [
    "target.",
    "perf.",
    "limit.",
    "hostprof.lost_",
    "hostprof.wait_",
    "hostprof.pooled_",
    "hostprof.kernel_",
];
const INSTANCE_LABELS: [(&str, &str); 5] = [
    ("disk.", "device"),
    ("net.", "interface"),
    ("host.pressure", "resource"),
    ("limit.", "resource"),
    ("memory.daemon", "daemon"),
];

#[derive(Default)]
pub struct ReadingSeries {
    /// By the metric's name.
    known: HashMap<&'static str, MetricSeries>,
    /// By label.
    busiest: HashMap<&'static str, Heaviest>,
}

struct MetricSeries {
    family: Family,
    factor: f64,
    is_of_a_server: bool,
    label: &'static str,
    /// The instances that the last tick measured.
    instances: BTreeSet<String>,
}

impl MetricSeries {
    fn new(metric: &'static Metric) -> Self {
        let (factor, unit) = match &*metric.unit {
            "ns" => (1e-9, "_seconds"),
            "µs" => (1e-6, "_seconds"),
            "ms" => (1e-3, "_seconds"),
            "bytes" => (1.0, "_bytes"),
            "sectors" => (512.0, "_bytes"),
            "KiB" => (1024.0, "_bytes"),
            "MiB" => (1024.0 * 1024.0, "_bytes"),
            "bit/s" => (0.125, "_bytes_per_second"),
            "/s" => (1.0, "_per_second"),
            "%" => (0.01, "_ratio"),
            _ => (1.0, ""),
        };
        let stem = metric.name.replace("hostprof.", "self.").replace('.', "_").replace("_total", "_size");
        let stem = stem.trim_end_matches("_sectors").trim_end_matches("_bytes");
        let name = format!("{stem}{unit}{}", if metric.kind == Kind::Counter { "_total" } else { "" });
        let label = INSTANCE_LABELS.iter().find(|(start, _)| metric.name.starts_with(start));
        Self {
            family: Family {
                name: name.into(),
                kind: metric.kind,
                help: metric.help.split(", in sectors").next().unwrap_or_default(),
            },
            factor,
            is_of_a_server: OF_A_SERVER.iter().any(|start| metric.name.starts_with(start)),
            label: label.map_or("kind", |(_, label)| label),
            instances: BTreeSet::new(),
        }
    }

    fn labels<'a>(&self, server: &'a str, instance: &'a str) -> Vec<(&'static str, &'a str)> {
        let server = self.is_of_a_server.then_some(("server", server));
        server.into_iter().chain((!instance.is_empty()).then_some((self.label, instance))).collect()
    }
}

impl ReadingSeries {
    /// An instance's weight is the sum of its counters, in which its bytes dominate.
    fn choose_instances(&mut self, readings: &Readings) {
        let mut present = HashSet::new();
        for reading in &readings.0 {
            let known =
                self.known.entry(&reading.metric.name).or_insert_with(|| MetricSeries::new(reading.metric));
            if BOUNDED_LABELS.contains(&known.label) {
                let weight = match (&reading.value, known.family.kind) {
                    (Value::Number(value), Kind::Counter) => *value as f64 * known.factor,
                    _ => 0.0,
                };
                self.busiest.entry(known.label).or_default().add(&reading.instance, weight);
                present.insert((known.label, reading.instance.as_str()));
            }
        }
        for (label, busiest) in &mut self.busiest {
            busiest.retain(|instance| present.contains(&(*label, instance)));
            busiest.choose(MOST_INSTANCES, 1.0);
        }
    }

    pub fn take(&mut self, readings: &Readings, server: &str, with_host: bool, registry: &mut Registry) {
        self.choose_instances(readings);
        let mut measured = BTreeMap::<&str, BTreeSet<String>>::new();
        let mut left_out = BTreeSet::new();
        for reading in readings.0.iter().filter(|reading| !matches!(reading.value, Value::Missing(_))) {
            let known =
                self.known.entry(&reading.metric.name).or_insert_with(|| MetricSeries::new(reading.metric));
            if !with_host && !known.is_of_a_server {
                continue;
            }
            if self.busiest.get(known.label).is_some_and(|busiest| !busiest.has(&reading.instance)) {
                left_out.insert(&reading.instance);
                continue;
            }
            known.instances.insert(reading.instance.clone());
            measured.entry(&reading.metric.name).or_default().insert(reading.instance.clone());
            let (family, labels) = (&known.family, &known.labels(server, &reading.instance));
            match (&reading.value, family.kind) {
                (Value::Number(value), Kind::Gauge) => {
                    registry.set(family, labels, *value as f64 * known.factor)
                }
                (Value::Number(value), _) => registry.add(family, labels, *value as f64 * known.factor),
                (Value::Histogram(events), _) => registry.observe(family, labels, events),
                (Value::Missing(_), _) => {}
            }
        }
        for (name, known) in &mut self.known {
            let earlier = std::mem::replace(&mut known.instances, measured.remove(name).unwrap_or_default());
            for gone in earlier.difference(&known.instances) {
                registry.remove(&known.family, &known.labels(server, gone));
            }
        }
        if with_host {
            registry.set(&LEFT_OUT, &[], left_out.len() as f64);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_metric_has_a_name_of_its_own() {
        let metrics = hostprof_recording::metrics::ALL;
        let names: BTreeSet<_> = metrics.iter().map(|metric| MetricSeries::new(metric).family.name).collect();
        assert_eq!(names.len(), metrics.len());
    }

    #[test]
    fn the_busiest_devices_have_series_which_go_when_they_do() {
        static READ: Metric = Metric::counter("disk.read_sectors", "sectors", "Data read.");
        let (mut series, mut registry) = (ReadingSeries::default(), Registry::default());
        let mut page_after = |devices: std::ops::Range<u32>| {
            let mut readings = Readings::default();
            devices.for_each(|device| {
                readings.value(&READ, &format!("dm-{device}"), if device == 999 { 9 } else { 2 })
            });
            series.take(&readings, "mysqld", true, &mut registry);
            registry.to_string()
        };
        let crowded = page_after(0..1000);
        assert_eq!(crowded.matches("{device=").count(), MOST_INSTANCES);
        assert!(crowded.contains("hostprof_instances_left_out 976") && crowded.contains("dm-999"));
        let later = page_after(1..2);
        assert!(
            later.contains("hostprof_disk_read_bytes_total{device=\"dm-1\"} 2048") && !later.contains("dm-0")
        );
    }
}
