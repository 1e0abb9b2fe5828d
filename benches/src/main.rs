//! What hostprof costs, beside its peers. `docs/performance.md` has the results.

mod accuracy;
mod agent;
mod reading;
mod sleepers;
mod stretch;
mod switch;
mod throughput;
mod tools;
mod workloads;

use clap::{Parser, ValueEnum};
use std::time::Duration;
use throughput::Tool;
use workloads::Workload;

/// Run as root, on a host that is otherwise idle.
#[derive(Parser)]
struct Args {
    /// The parts to run [default: all]
    parts: Vec<Part>,
    /// The loads for throughput, accuracy and statements [default: all]
    #[arg(long, value_delimiter = ',')]
    loads: Vec<Workload>,
    /// The tools whose cost in throughput is measured [default: all]
    #[arg(long, value_delimiter = ',')]
    tools: Vec<Tool>,
    /// How long each figure is measured for
    #[arg(long, default_value_t = 65)]
    seconds: u64,
    /// How often each command that reads recordings is timed, of which the median is shown
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    #[arg(long, hide = true)]
    sleepers: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// The throughput that each load loses to each tool
    Throughput,
    /// Classes and locks at the defaults, against --exact
    Accuracy,
    /// What reading statements adds
    Statements,
    /// The agent's CPU without eBPF, beside sysstat
    Procfs,
    /// The time that each collector takes
    Collectors,
    /// The agent's CPU on a target with 10,000 threads
    Threads,
    /// Memory, start-up, shutdown and punctuality on MySQL
    Mysql,
    /// The commands that read recordings and logs, at the usual size and at ten times it
    Reading,
    /// Memory over 100,000 windows, which takes 18 minutes
    Soak,
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    if let Some(count) = args.sleepers {
        return sleepers::run(count);
    }
    anyhow::ensure!(nix::unistd::geteuid().is_root(), "run it as root, through benches/run");
    let (loads, time) = (or_all(&args.loads), Duration::from_secs(args.seconds));
    for part in or_all(&args.parts) {
        match part {
            Part::Throughput => throughput::run(loads, or_all(&args.tools), time),
            Part::Accuracy => accuracy::against_exact(loads, time),
            Part::Statements => accuracy::cost_of_statements(loads, time),
            Part::Procfs => agent::without_bpf(time),
            Part::Collectors => agent::collectors(),
            Part::Threads => agent::many_threads(time),
            Part::Mysql => agent::on_mysql(time),
            Part::Reading => reading::run(args.rounds),
            Part::Soak => agent::soak(),
        }?;
    }
    Ok(())
}

fn or_all<T: ValueEnum>(chosen: &[T]) -> &[T] {
    if chosen.is_empty() { T::value_variants() } else { chosen }
}
