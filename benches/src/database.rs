//! What recording costs a saturated database.

use crate::median;
use crate::tools::{Hostprof, Peer, empty_programs};
use anyhow::Context;
use hostprof_testbed::servers::{Server, command};
use procfs::{CurrentSI, KernelStats};
use std::time::Instant;

pub fn mariadb(rounds: usize) -> anyhow::Result<()> {
    let server = Server::mariadb(&[]);
    server.sysbench_prepare(4, 20_000);
    let load = |seconds| server.sysbench("oltp_point_select", &["--threads=8", &format!("--time={seconds}")]);
    measure("MariaDB point selects", &server, load, "transactions:", rounds)
}

pub fn postgres(rounds: usize) -> anyhow::Result<()> {
    let server = Server::postgres(&[]);
    server.pgbench_prepare(10);
    let load = |seconds| server.pgbench(&["-c8", "-j2", &format!("-T{seconds}")]);
    measure("pgbench", &server, load, "transactions actually processed:", rounds)
}

/// What the kernel's statistics charge for each switch, to programs that do nothing.
fn empty_programs_ns(work: impl FnOnce() -> anyhow::Result<f64>) -> anyhow::Result<f64> {
    let (programs, switches) = (empty_programs()?, KernelStats::current()?.ctxt);
    work()?;
    let times =
        programs.programs().map(|(_, program)| anyhow::Ok(program.info()?.run_time().as_nanos() as f64));
    Ok(times.sum::<Result<f64, _>>()? / (KernelStats::current()?.ctxt - switches) as f64)
}

fn measure(
    name: &str,
    server: &Server,
    load: impl Fn(u32) -> Vec<String>,
    label: &str,
    rounds: usize,
) -> anyhow::Result<()> {
    let work = |seconds| -> anyhow::Result<f64> {
        let output = String::from_utf8(command(&load(seconds)).output()?.stdout)?;
        let count = output.split_once(label).and_then(|(_, rest)| rest.split_whitespace().next());
        Ok(count.context("the benchmark printed no total")?.parse()?)
    };
    let hostprof = Hostprof::start(server.pid(), &[])?;
    // Past the first stacks of each site, which come once.
    work(10)?;
    let statistics = aya::sys::enable_stats(aya::sys::Stats::RunTime)?;
    let spent = || -> anyhow::Result<[f64; 4]> {
        let (agent, switches) = (&hostprof.process, KernelStats::current()?.ctxt as f64);
        Ok([
            agent.bpf_total("prog_id", "run_time_ns")? / 1e9,
            agent.cpu_seconds()?,
            switches,
            agent.bpf_total("prog_id", "run_cnt")?,
        ])
    };
    let (before, started) = (spent()?, Instant::now());
    work(10)?;
    let core_seconds = started.elapsed().as_secs_f64() * std::thread::available_parallelism()?.get() as f64;
    let after = spent()?;
    let [bpf, agent, switches, runs] =
        [0, 1, 2, 3].map(|index| (after[index] - before[index]) / core_seconds);
    let programs = hostprof.process.bpf_run_times()?;
    drop(hostprof);
    let floor = empty_programs_ns(|| work(3))?;
    drop(statistics);
    println!("{name}: {switches:.0} switches a second on each core");
    println!(
        "  BPF run time {:.2}% ({:.0} ns a run) + agent {:.2}% of the machine",
        bpf * 100.0,
        bpf * 1e9 / runs,
        agent * 100.0
    );
    println!(
        "  at 25,000 switches a second a core: {:.2}% (target 1%)",
        (bpf * 25_000.0 / switches + agent) * 100.0
    );

    println!("  of which two empty programs would take {:.2}%", floor * 25_000.0 / 1e7);

    let shares = programs.iter().map(|(name, ns)| (name, *ns as f64 / 1e7 / core_seconds));
    let shares: Vec<_> = shares
        .filter(|(_, share)| *share >= 0.005)
        .map(|(name, share)| format!("{name} {share:.2}%"))
        .collect();
    println!("  by program: {}", shares.join(", "));

    let (mut with_hostprof, mut with_peer) = (Vec::new(), Vec::new());
    for _ in 0..rounds {
        let hostprof = Hostprof::start(server.pid(), &[])?;
        let recorded = work(2)?;
        drop(hostprof);
        let plain = work(2)?;
        let _peer = Peer::Offcputime.start(server.pid())?;
        with_peer.push(work(2)? / plain);
        with_hostprof.push(recorded / plain);
    }
    print!("  throughput against none, median of {rounds}: hostprof {:.3}", median(with_hostprof));
    // offcputime follows one process, and PostgreSQL's work is done by its children.
    println!(
        "{}",
        if name == "pgbench" { String::new() } else { format!(", offcputime {:.3}", median(with_peer)) }
    );
    Ok(())
}
