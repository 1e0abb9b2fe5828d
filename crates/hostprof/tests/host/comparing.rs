//! What `diff` says of two hosts: settings that differ, and runs that are not like for like.

use crate::imitated::save;
use crate::rig::{Rig, assert_says, list};
use hostprof_recording::{Device, Encoder, Entry, Feed, FeedWindow, Readings, Settings};
use serde_json::Value;

/// Twenty seconds at 1,000 transactions a second, in which each tick reads the same.
#[derive(Clone)]
struct Made {
    values: Vec<(&'static str, u64)>,
    settings: Vec<(&'static str, &'static str)>,
    clients: u32,
}

impl Made {
    fn usual() -> Self {
        let values = vec![
            ("host.cpu_user", 1_000_000),
            ("host.cpu_system", 0),
            ("host.cpu_irq", 0),
            ("host.cpu_idle", 1_000_000),
            ("host.cpu_iowait", 0),
            ("host.cpu_steal", 0),
            ("target.cpu_user", 900_000),
            ("target.cpu_system", 0),
            ("target.read_bytes", 0),
            ("target.memory_anonymous", 1 << 20),
            ("target.memory_surveyed", 1 << 20),
            ("target.memory_shared", 0),
            ("target.thp_anonymous", 0),
            ("target.thp_shared", 0),
            ("disk.flushes", 1),
            ("perf.dtlb_load_misses", 1_000_000),
            ("load.cpu", 100_000),
            ("load.threads", 1),
        ];
        let settings = vec![
            ("kernel.release", "6.1"),
            ("target.nice", "0"),
            ("thp.enabled", "never"),
            ("perf.event.dtlb_load_misses", "Intel dTLB-load-misses"),
        ];
        Self { values, settings, clients: 8 }
    }

    fn reading(mut self, metric: &'static str, value: u64) -> Self {
        self.values.iter_mut().find(|(name, _)| *name == metric).unwrap().1 = value;
        self
    }

    fn set(mut self, name: &'static str, value: &'static str) -> Self {
        self.settings.push((name, value));
        self
    }

    fn entries(&self) -> Vec<Entry> {
        let mut readings = Readings::default();
        for (name, value) in &self.values {
            let metric = hostprof_recording::metrics::ALL.iter().find(|it| it.name == *name).unwrap();
            readings.value(metric, if name.starts_with("disk.") { "vda" } else { "" }, *value);
        }
        let values =
            self.settings.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let mut entries = vec![
            Entry::Settings(Settings { at_us: 0, values }),
            Entry::Device(Device { name: "vda".into(), holds: vec!["data".into()], ..Device::default() }),
            Entry::Feed(Feed { tool: "sysbench".into(), unit: "transactions".into(), ..Feed::default() }),
        ];
        let mut encoder = Encoder::default();
        for end_us in (1..=20).map(|second| second * 1_000_000) {
            entries.extend(encoder.tick(end_us as u64, &readings, None));
            let (start_us, clients) = (end_us - 1_000_000, Some(self.clients));
            entries.push(Entry::Window(FeedWindow {
                start_us,
                end_us,
                ops: 1e3,
                clients,
                ..FeedWindow::default()
            }));
        }
        entries
    }

    fn against_usual(&self) -> Value {
        let rig = Rig::new();
        save(&rig, "before", Self::usual().entries());
        save(&rig, "after", self.entries());
        rig.json("$hostprof diff before after --format json")
    }
}

#[test]
fn runs_that_are_not_like_for_like_are_warned_of() {
    let usual = Made::usual;
    let quiet = usual().against_usual()["warnings"].to_string();
    for (run, warning) in [
        (
            usual().reading("disk.flushes", 400).set("target.option.sync_binlog", "1"),
            "the run after syncs to disk",
        ),
        (usual().reading("target.read_bytes", 20 << 20), "the run after reads from disk"),
        (Made { clients: 64, ..usual() }, "8 clients before and 64 after"),
        (usual().reading("load.cpu", 990_000), "The load generator was the bottleneck"),
        (usual().reading("host.cpu_steal", 150_000), "(steal)"),
        (usual().set("thp.enabled", "always"), "the share of the target's memory in huge pages does not"),
    ] {
        assert_says(&run.against_usual()["warnings"], warning);
        assert!(!quiet.contains(warning), "{quiet}");
    }
    // Flushes that no setting bears out, and CPUs that a neighbour fills, say nothing of the target or its load.
    let crowded = usual().reading("host.cpu_idle", 0).reading("target.cpu_user", 0);
    for run in [usual().reading("disk.flushes", 400), crowded] {
        assert_eq!(run.against_usual()["warnings"].to_string(), quiet);
    }
    let covered = usual().set("thp.enabled", "always").reading("target.thp_anonymous", 900 << 10);
    assert_eq!(covered.against_usual()["warnings"].to_string(), quiet);
}

#[test]
fn likely_settings_come_first_and_noise_is_left_out() {
    let run = Made::usual().set("target.option.comment_width", "9").set("target.option.port", "3307");
    let diff = run.set("kernel.release", "6.12").set("target.option.sync_binlog", "1").against_usual();
    let names: Vec<_> = list(&diff["settings"]).map(|change| &change["name"]).collect();
    assert_eq!(names, ["target.option.sync_binlog", "kernel.release", "target.option.comment_width"]);
}

#[test]
fn counts_of_unlike_events_are_not_compared() {
    let change = |diff: &Value| {
        let mut figures = list(&diff["host"]).flat_map(|section| list(&section["figures"]));
        figures.find(|it| it["after"]["key"] == "target.dtlb_load_misses").unwrap()["change"].as_f64()
    };
    let doubled = Made::usual().reading("perf.dtlb_load_misses", 2_000_000);
    assert_eq!(change(&doubled.against_usual()), Some(1.0));
    let diff = doubled.set("perf.event.dtlb_load_misses", "Arm dtlb_walk").against_usual();
    assert_eq!(change(&diff), None);
    assert_says(&diff["warnings"], "Intel dTLB-load-misses before and Arm dtlb_walk after");
}

#[test]
fn a_real_load_generator_that_keeps_its_thread_busy_is_measured() {
    let rig = Rig::new();
    let load = "sh -c 'i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done; times > times; sleep 0.2'";
    let report = rig
        .record("recording", &format!("--no-bpf --interval 50ms --pid {} -- {load}", std::process::id()))
        .finish();
    // The first line is the shell's own user and system time, such as `0m0.31s 0m0.00s`.
    let times = rig.text("times");
    let own: f64 =
        times.split_whitespace().take(2).map(|time| time[2..time.len() - 1].parse::<f64>().unwrap()).sum();
    crate::rig::assert_near("CPU seconds", crate::rig::total(&report, "cpu.load_generator"), own, 0.1, 0.05);
}
