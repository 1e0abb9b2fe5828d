//! Few machines that run tests have a PMU, so software events drive the same code.

use super::*;
use crate::host::{Host, Options};
use hostprof_recording::{Readings, Value};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

const PAGE_FAULTS: u64 = 2;
const CPU_CLOCK: u64 = 0;
const NEVER_COUNTS: u64 = 9;
const ABSENT: u64 = 999;

fn software(metric: &'static Metric, config: u64) -> Event {
    Event { metric, name: format!("software {config}"), kind: 1, config }
}

/// A shell that runs `script` when told to, and stays alive afterwards.
struct Target(Child);

impl Target {
    fn waiting(script: &str) -> Self {
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &format!("echo; read go; {script}; echo; read end")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut target = Self(shell.spawn().unwrap());
        target.await_line();
        target
    }

    fn await_line(&mut self) {
        BufReader::new(self.0.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    }

    /// Runs the script for one tick of a host that counts `events`, or the real ones.
    fn counted(&mut self, events: Option<Vec<Event>>, bpf: bool) -> (Readings, Vec<Entry>) {
        let mut host = Host::new(&[self.0.id()], Options { bpf, ..Options::default() }).unwrap();
        if let Some(events) = events {
            let btf = bpf.then(|| aya::Btf::from_sys_fs().unwrap());
            let mut counters = Counters::with_events(&host.root, &host.tree, btf.as_ref(), events, false);
            if let Some(btf) = &btf {
                // Without this, a failure to load would pass as the per-thread method.
                counters.counting = Ok(Box::new(
                    per_cpu::PerCpu::open(btf, &counters.events, &[Cores::default()], false).unwrap(),
                ));
            }
            host.sources.retain(|source| source.name != "dtlb");
            host.add("dtlb", counters);
        }
        let mut entries = host.start();
        self.0.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
        self.await_line();
        let mut readings = Readings::default();
        entries.extend(host.read(1, &mut readings));
        (readings, entries)
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

fn number(readings: &Readings, name: &str) -> f64 {
    match readings.get(name, "") {
        Some(Value::Number(number)) => *number as f64,
        other => panic!("{name} is {other:?}"),
    }
}

fn state<'a>(entries: &'a [Entry], name: &str) -> &'a Collector {
    let states = entries
        .iter()
        .filter_map(|entry| if let Entry::Collector(state) = entry { Some(state) } else { None });
    states.rev().find(|state| state.name == name).unwrap()
}

const FORKING: &str = "for i in $(seq 30); do dd if=/dev/zero of=/dev/null bs=20M count=1 2>/dev/null; done";
const SPINNING: &str = "i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done";

#[test]
#[ignore = "needs root"]
fn both_methods_count_the_faults_of_children_and_not_of_others() {
    let mut neighbour = Target::waiting(&format!("for j in 1 2 3 4 5 6; do {FORKING}; done"));
    neighbour.0.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
    for bpf in [true, false] {
        let (readings, _) =
            Target::waiting(FORKING).counted(Some(vec![software(&PERF_DTLB_LOAD_MISSES, PAGE_FAULTS)]), bpf);
        let ratio = number(&readings, "perf.dtlb_load_misses") / number(&readings, "target.minor_faults");
        assert!((0.85..1.15).contains(&ratio), "with eBPF {bpf}: {ratio}");
    }
    neighbour.await_line();
}

#[test]
#[ignore = "needs root"]
fn an_absent_event_is_named_and_costs_no_other() {
    let events = vec![software(&PERF_DTLB_LOAD_MISSES, ABSENT), software(&PERF_CYCLES, CPU_CLOCK)];
    let (readings, entries) = Target::waiting(SPINNING).counted(Some(events), true);
    let cpu_ns = 1e3 * (number(&readings, "target.cpu_user") + number(&readings, "target.cpu_system"));
    let ratio = number(&readings, "perf.cycles") / cpu_ns;
    assert!((0.8..1.3).contains(&ratio), "{ratio}");
    assert_eq!(state(&entries, "dtlb").reason.as_deref(), Some("this processor cannot count software 999"));
    assert_eq!(state(&entries, OTHERS).status, Status::Active);
}

#[test]
#[ignore = "needs root"]
fn counters_that_count_nonsense_are_withheld() {
    let events =
        vec![software(&PERF_INSTRUCTIONS, NEVER_COUNTS), software(&PERF_DTLB_LOAD_MISSES, PAGE_FAULTS)];
    let (readings, entries) = Target::waiting(SPINNING).counted(Some(events), false);
    assert_eq!(readings.get("perf.dtlb_load_misses", ""), Some(&Value::Missing(NONSENSE.into())));
    assert_eq!(state(&entries, "dtlb").reason.as_deref(), Some(NONSENSE));
}

#[test]
#[ignore = "needs root, perf and a PMU"]
fn needs_pmu_to_agree_with_perf_stat() {
    let perf = Command::new("perf")
        .args(["stat", "-x,", "-e", "instructions", "sh", "-c", SPINNING])
        .output()
        .unwrap();
    let expected: f64 = String::from_utf8_lossy(&perf.stderr)
        .lines()
        .filter_map(|line| line.split(',').next()?.parse::<f64>().ok())
        .sum();
    for bpf in [true, false] {
        let (readings, _) = Target::waiting(SPINNING).counted(None, bpf);
        let ratio = number(&readings, "perf.instructions") / expected;
        assert!((0.9..1.1).contains(&ratio), "with eBPF {bpf}: {ratio}");
        assert!(number(&readings, "perf.dtlb_load_misses") > 0.0);
    }
}

#[test]
#[ignore = "needs perf"]
fn generic_events_are_encoded_as_perf_encodes_them() {
    for event in events::for_processor("vendor_id : GenuineIntel") {
        let name = event.name.trim_start_matches("Intel ");
        let perf = Command::new("perf").args(["stat", "-vv", "-e", name, "true"]).output().unwrap();
        let text = String::from_utf8_lossy(&perf.stderr);
        // perf leaves out the fields that are zero.
        let attribute = |key| {
            let mut lines = text
                .split_once("perf_event_attr:")
                .unwrap()
                .1
                .lines()
                .take_while(|line| !line.starts_with("---"));
            let word = lines
                .find_map(|line| line.trim().strip_prefix(key)?.strip_prefix(' ')?.split_whitespace().next());
            word.map_or(0, |word| u64::from_str_radix(word.trim_start_matches("0x"), 16).unwrap())
        };
        assert_eq!(
            (attribute("type") as u32, attribute("config") & 0xffff_ffff),
            event.encoding(&Cores::default()),
            "{name}"
        );
    }
}

#[test]
fn a_multiplexed_count_is_scaled_and_one_that_never_ran_is_missing() {
    let last = Total { value: 500, running_ns: 1000, wanted_ns: 1000 };
    assert_eq!(Total { value: 600, running_ns: 1250, wanted_ns: 2000 }.since(last), Some(400));
    assert_eq!(Total { wanted_ns: 2000, ..last }.since(last), None);
    assert_eq!(last.since(last), Some(0));
}

#[test]
fn each_processor_gets_its_own_events() {
    let code = |cpuinfo, metric: &Metric| {
        events::for_processor(cpuinfo)
            .into_iter()
            .find(|event| event.metric == metric)
            .map(|event| event.config)
    };
    let intel = |model| {
        format!("vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: {model}\nmodel name\t: Xeon\n")
    };
    let [ice_lake, sapphire_rapids, alder_lake] = [106, 143, 151].map(intel);
    assert_eq!(code(&ice_lake, &PERF_LOAD_WALK_CYCLES), Some(0x0100_1008));
    assert_eq!(code(&sapphire_rapids, &PERF_STORE_WALK_CYCLES), Some(0x0100_1013));
    assert_eq!(code(&alder_lake, &PERF_LOAD_WALK_CYCLES), None);
    assert_eq!(code("vendor_id\t: AuthenticAMD", &PERF_DTLB_STORE_MISSES), None);
    assert_eq!(code("CPU implementer\t: 0x41", &PERF_DTLB_LOAD_MISSES), Some(0x34));
}

#[test]
fn no_current_core_gets_more_events_than_it_has_counters_for() {
    for model in [106, 143, 151, 173, 207] {
        let events =
            events::for_processor(&format!("vendor_id : GenuineIntel\ncpu family : 6\nmodel : {model}"));
        assert!(
            events.iter().filter(|event| event.name.to_lowercase().contains("tlb")).count() <= 4,
            "{model}"
        );
    }
    // AMD's and Neoverse cores have six, of which the NMI watchdog may take one.
    for cpuinfo in ["vendor_id : AuthenticAMD", "CPU implementer : 0x41"] {
        assert!(events::for_processor(cpuinfo).len() <= 5);
    }
}

#[test]
#[ignore = "needs root and perf"]
fn a_thread_that_never_switches_is_counted_in_slices_beside_others_that_do() {
    let mut switching = Command::new("taskset");
    switching.args(["1", "perf", "bench", "sched", "pipe", "--threaded", "--loop=2000000000"]);
    let _neighbour = Target(switching.stdout(Stdio::null()).spawn().unwrap());
    let mut target = Target::waiting("taskset 2 timeout 1.5 sh -c 'while :; do :; done'");
    let (readings, _) = target.counted(Some(vec![software(&PERF_CYCLES, CPU_CLOCK)]), true);
    let cpu_ns = 1e3 * (number(&readings, "target.cpu_user") + number(&readings, "target.cpu_system"));
    let ratio = number(&readings, "perf.cycles") / cpu_ns;
    assert!((0.9..1.1).contains(&ratio), "{ratio}");
}

#[test]
#[ignore = "needs root"]
fn without_ebpf_a_target_that_grows_too_large_loses_its_counters() {
    let mut target = Target::waiting("for i in $(seq 140); do sleep 5 & done");
    let (_, entries) = target.counted(Some(vec![software(&PERF_DTLB_LOAD_MISSES, PAGE_FAULTS)]), false);
    assert!(state(&entries, OTHERS).reason.as_ref().unwrap().contains("past 128 threads"));
}

#[test]
fn a_hybrid_processor_has_a_pmu_for_each_kind_of_core() {
    let directory = tempfile::tempdir().unwrap();
    for (name, number, cpus) in [("cpu_atom", "10", "4-5,7"), ("cpu_core", "4", "0-3")] {
        let pmu = directory.path().join("sys/bus/event_source/devices").join(name);
        std::fs::create_dir_all(&pmu).unwrap();
        std::fs::write(pmu.join("type"), number).unwrap();
        std::fs::write(pmu.join("cpus"), cpus).unwrap();
    }
    let kinds = events::kinds_of_core(&Root(directory.path().into()));
    assert_eq!(kinds[0], Cores { pmu: 10, cpus: Some(vec![4, 5, 7]) });
    assert_eq!(events::for_processor("")[0].encoding(&kinds[1]), (0, 0x4_0000_0001));
}
