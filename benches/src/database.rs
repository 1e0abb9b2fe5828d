//! What recording costs a saturated database.

use crate::median;
use crate::tools::{Hostprof, Peer, Running, empty_programs};
use anyhow::Context;
use aya::sys::{Stats, enable_stats};
use hostprof_testbed::servers::{Server, command};
use procfs::{CurrentSI, KernelStats};
use std::time::Instant;

/// A second, on each core: the rate at which the target is stated.
const SWITCHES: f64 = 25_000.0;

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
    let _statistics = enable_stats(Stats::RunTime)?;
    let (programs, switches) = (empty_programs()?, KernelStats::current()?.ctxt);
    work()?;
    let times =
        programs.programs().map(|(_, program)| anyhow::Ok(program.info()?.run_time().as_nanos() as f64));
    Ok(times.sum::<Result<f64, _>>()? / (KernelStats::current()?.ctxt - switches) as f64)
}

fn share_of_machine(agent: &Running, work: impl FnOnce() -> anyhow::Result<f64>) -> anyhow::Result<()> {
    let _statistics = enable_stats(Stats::RunTime)?;
    let read = || anyhow::Ok((agent.bpf_run_times()?, agent.cpu_seconds()?, KernelStats::current()?.ctxt));
    let (before, started) = (read()?, Instant::now());
    work()?;
    let core_seconds = started.elapsed().as_secs_f64() * std::thread::available_parallelism()?.get() as f64;
    let after = read()?;
    let percent = |seconds: f64| seconds * 100.0 / core_seconds;
    let programs = after.0.iter().map(|(name, ns)| (name, percent((ns - before.0[name]) as f64 / 1e9)));
    let bpf: f64 = programs.clone().map(|(_, share)| share).sum();
    let (own, switches) = (percent(after.1 - before.1), (after.2 - before.2) as f64 / core_seconds);
    let shares =
        programs.filter(|(_, share)| *share >= 0.005).map(|(name, share)| format!("{name} {share:.2}%"));
    println!(
        "  {switches:.0} switches a second a core: {}, agent {own:.2}%",
        Vec::from_iter(shares).join(", ")
    );
    println!("  all, at {SWITCHES} a second: {:.2}% (target 1%)", bpf * SWITCHES / switches + own);
    Ok(())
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
    println!("{name}, in the first minute:");
    share_of_machine(&hostprof.process, || work(10))?;
    // After that, fewer stacks are sampled.
    work(45)?;
    println!("{name}, after it:");
    share_of_machine(&hostprof.process, || work(20))?;
    drop(hostprof);
    println!("  two empty programs at that rate: {:.2}%", empty_programs_ns(|| work(3))? * SWITCHES / 1e7);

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
