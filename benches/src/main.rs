//! hostprof's overhead beside its peers. `docs/performance.md` has the results.

mod agent;
mod database;
mod loads;
mod reading;
mod stretch;
mod switch;
mod tools;

use clap::{Parser, ValueEnum};

/// Run as root, on a host that is otherwise idle.
#[derive(Parser)]
struct Args {
    /// The parts to run [default: all]
    parts: Vec<Part>,
    /// Interleaved rounds, of which the median is shown
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    #[arg(long, hide = true)]
    load: Option<loads::Load>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Time added to a context switch, with two threads on one CPU
    Switch,
    /// The same, with a CPU for each thread
    SwitchAcross,
    /// The share of the machine under MariaDB point selects
    Mariadb,
    /// The share of the machine under pgbench
    Postgres,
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
    if let Some(load) = args.load {
        return load.run();
    }
    anyhow::ensure!(nix::unistd::geteuid().is_root(), "run it as root, through benches/run");
    for part in if args.parts.is_empty() { Part::value_variants() } else { &args.parts } {
        match part {
            Part::Switch => switch::run(loads::Load::PingPong, args.rounds),
            Part::SwitchAcross => switch::run(loads::Load::PingPongAcross, args.rounds),
            Part::Mariadb => database::mariadb(args.rounds),
            Part::Postgres => database::postgres(args.rounds),
            Part::Procfs => agent::without_bpf(),
            Part::Collectors => agent::collectors(),
            Part::Threads => agent::many_threads(),
            Part::Mysql => agent::on_mysql(),
            Part::Reading => reading::run(args.rounds),
            Part::Soak => agent::soak(),
        }?;
    }
    Ok(())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[values.len() / 2] + values[(values.len() - 1) / 2]) / 2.0
}
