//! `hostprof doctor`.

use hostprof_collect::host::running_servers;
use hostprof_collect::sched;
use hostprof_recorder::{Parties, Plan, Recorder};
use hostprof_recording::{Collector, Entry, Status};
use std::collections::BTreeMap;
use std::io::Write;
use std::process::ExitCode;
use std::time::{Duration, Instant};

/// What each collector gives, in the order in which they are shown.
const GIVES: &[(&str, &str)] = &[
    (sched::THREADS, "the target's thread time by class, lock and file"),
    ("wait_stacks", "the stacks of its waits, and the names of locks"),
    (sched::CPU_STACKS, "where the target spends its CPU time"),
    ("statements", "its time by statement and session, and who blocks the load"),
    ("target", "the target's CPU time, faults and threads"),
    ("target_io", "what the target reads and writes"),
    ("target_memory", "the target's resident memory and page tables"),
    ("thp_coverage", "how much of the target's memory is in huge pages"),
    ("dtlb", "the target's dTLB misses"),
    ("cpu_counters", "the target's cycles, instructions, page walks and cache misses"),
    ("thread_waits", "the target's run-queue time, without eBPF"),
    ("cgroup", "time lost to a CPU quota"),
    ("limits", "use of the limits on files, threads, mappings and ports"),
    ("disk", "the columns of iostat -x"),
    ("block_latency", "latency percentiles of each disk, and dirty-page throttling"),
    ("cpu", "the host's CPU time, steal and run queue"),
    ("pressure", "time stalled on CPU, I/O and memory"),
    ("memory", "the host's memory, swap, reclaim and compaction"),
    ("huge_pages", "khugepaged and the hugetlb pools"),
    ("network", "traffic, link use and retransmits"),
    ("kernel_log", "the kernel's storage and memory warnings"),
];

/// Show which collectors work on this host, and how to get the others.
#[derive(clap::Args)]
pub struct Args {
    /// Try the collectors on these processes [default: a running database server, or else hostprof itself]
    #[arg(long, value_name = "PID", num_args = 1..)]
    pid: Vec<u32>,
    /// Print each collector's status and reason as JSON.
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let servers = running_servers();
        let pids = match self.pid.is_empty() {
            true => vec![servers.first().map_or(std::process::id(), |server| server.pid)],
            false => self.pid,
        };
        let parties = Parties { targets: pids.clone(), ..Parties::default() };
        let mut recorder = Recorder::attach(&Plan {
            parties,
            interval: Duration::from_secs(1),
            probes: Default::default(),
        })?;
        let collectors = probe(&mut recorder);
        let mut out = std::io::stdout().lock();
        if self.json {
            let by_name: BTreeMap<_, _> =
                collectors.iter().map(|collector| (&collector.name, collector)).collect();
            writeln!(out, "{}", serde_json::to_string_pretty(&by_name)?)?;
            return Ok(ExitCode::SUCCESS);
        }
        let target = recorder.header().target.unwrap_or_default();
        writeln!(out, "Collectors, tried on {} (pid {}):\n", target.escape_debug(), pids[0])?;
        let gives =
            |name: &str| GIVES.iter().find(|(known, _)| *known == name).map_or("", |(_, gives)| gives);
        let mut reasons = Vec::<(&str, Vec<&str>)>::new();
        for Collector { name, status, reason } in &collectors {
            let word = if *status == Status::Active { "ok" } else { "missing" };
            writeln!(out, "  {word:<8} {name:<14} {}", gives(name))?;
            let Some(reason) = reason else { continue };
            match reasons.iter_mut().find(|(known, _)| known == reason) {
                Some((_, names)) => names.push(name),
                None => reasons.push((reason, vec![name])),
            }
        }
        for (reason, names) in reasons {
            writeln!(out, "\n{}: {reason}.", names.join(", "))?;
        }
        let named = servers.iter().map(|server| format!("{} (pid {})", server.name, server.pid));
        writeln!(
            out,
            "\nDatabase servers running: {}.",
            named.reduce(|all, next| all + ", " + &next).as_deref().unwrap_or("none")
        )?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Each collector's state after one short tick.
fn probe(recorder: &mut Recorder) -> Vec<Collector> {
    let mut entries = recorder.start();
    // Where we are our own target, this gives the counters something to be checked against.
    let started = Instant::now();
    while started.elapsed() < Duration::from_millis(50) {}
    entries.extend(recorder.tick());
    let states = entries
        .into_iter()
        .filter_map(|entry| if let Entry::Collector(state) = entry { Some(state) } else { None });
    let latest: BTreeMap<_, _> = states.map(|state| (state.name.clone(), state)).collect();
    let mut collectors: Vec<_> = latest.into_values().collect();
    collectors.sort_by_key(|collector| {
        GIVES.iter().position(|(name, _)| *name == collector.name).unwrap_or(usize::MAX)
    });
    collectors
}
