//! What the agent itself costs.

use crate::sleepers;
use crate::tools::{Hostprof, Running};
use crate::workloads::Workload;
use hostprof_collect::host::{Host, Options};
use hostprof_recording::Readings;
use hostprof_testbed::servers::{Server, command};
use std::collections::HashMap;
use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// hostprof reads settings and limits more often at first, while a new target is still changing.
const SETTLING_SECONDS: u64 = 45;
/// The longest of the usual periods between such readings.
const MEASURED_SECONDS: u64 = 60;

/// Milliseconds of CPU a second, for all at once and past their start.
fn cpu_rates<const N: usize>(processes: [&Running; N], time: Duration) -> anyhow::Result<[f64; N]> {
    sleep(Duration::from_secs(SETTLING_SECONDS).min(time));
    let read = || processes.iter().map(|process| process.cpu_seconds()).collect::<Result<Vec<_>, _>>();
    let (before, started) = (read()?, Instant::now());
    sleep(time);
    let (after, elapsed) = (read()?, started.elapsed().as_secs_f64());
    Ok(std::array::from_fn(|index| (after[index] - before[index]) * 1e3 / elapsed))
}

pub fn without_bpf(time: Duration) -> anyhow::Result<()> {
    let server = Server::mariadb(&[]);
    beside_sysstat("idle", &server, time)?;
    server.sysbench_prepare(4, 20_000);
    let load = server.sysbench("oltp_read_write", &["--threads=8", "--time=600"]);
    let _load = Running(command(&load).stdout(Stdio::null()).spawn()?);
    beside_sysstat("saturated", &server, time)
}

fn beside_sysstat(state: &str, server: &Server, time: Duration) -> anyhow::Result<()> {
    let hostprof = Hostprof::start(server.pid(), &["--no-bpf"])?;
    let iostat = Running::start(&["iostat", "-x", "1"])?;
    let vmstat = Running::start(&["vmstat", "1"])?;
    let pidstat = Running::start(&["pidstat", "-urdw", "-p", &server.pid().to_string(), "1"])?;
    let sadc = Running::start(&["/usr/lib/sysstat/sadc", "-S", "DISK", "1", "1000"])?;
    let [own, iostat, vmstat, pidstat, sadc] =
        cpu_rates([&hostprof.process, &iostat, &vmstat, &pidstat, &sadc], time)?;
    let trio = iostat + vmstat + pidstat;
    println!(
        "Without eBPF, {state}: hostprof {own:.2} ms/s, iostat + vmstat + pidstat {trio:.2} ms/s, sadc {sadc:.2} ms/s"
    );
    println!("  hostprof over the cheaper: {:.2}", own / trio.min(sadc));
    Ok(())
}

/// Each runs once a second, as in a recording, and so finds the caches cold.
pub fn collectors() -> anyhow::Result<()> {
    let server = Server::mariadb(&[]);
    let mut host = Host::new(&[server.pid()], Options::default())?;
    host.start();
    let mut before = HashMap::new();
    for second in 1..=SETTLING_SECONDS + MEASURED_SECONDS {
        if second == SETTLING_SECONDS + 1 {
            before.extend(host.costs());
        }
        sleep(Duration::from_secs(1));
        host.read(second * 1_000_000, &mut Readings::default());
    }
    println!("Each collector's time in a tick:");
    for (name, cost) in host.costs() {
        let cost = cost - before.get(name).copied().unwrap_or_default();
        println!("  {name:<16} {:4} µs", cost.as_micros() as u64 / MEASURED_SECONDS);
    }
    Ok(())
}

pub fn many_threads(time: Duration) -> anyhow::Result<()> {
    for (count, is_sliced) in [(10, false), (10_000, false), (10_000, true)] {
        let sleepers = sleepers::start(count)?;
        let _neighbour = is_sliced.then(|| Workload::Pgbench.start()).transpose()?;
        let pid = sleepers.pid();
        let (traced, untraced) = (Hostprof::start(pid, &[])?, Hostprof::start(pid, &["--no-bpf"])?);
        let [traced, untraced] = cpu_rates([&traced.process, &untraced.process], time)?;
        let beside = if is_sliced { " beside a load that makes it trace in slices" } else { "" };
        println!(
            "{count} sleeping threads{beside}: hostprof {traced:.2} ms/s, with --no-bpf {untraced:.2} ms/s"
        );
    }
    Ok(())
}

pub fn on_mysql(time: Duration) -> anyhow::Result<()> {
    let server = Server::mysql(&[]);
    server.sysbench_prepare(4, 20_000);
    let load = server.sysbench("oltp_read_write", &["--threads=64", "--time=600"]);
    let _load = Running(command(&load).stdout(Stdio::null()).spawn()?);
    sleep(Duration::from_secs(2));

    let started = Instant::now();
    let mut hostprof = Hostprof::start(server.pid(), &["--interval", "100ms"])?;
    println!("MySQL under 64 clients: recording began after {:.2} s", started.elapsed().as_secs_f64());
    sleep(time);
    let (memory, maps) =
        (hostprof.process.anonymous_megabytes()?, hostprof.process.bpf_total("map_id", "memlock")?);
    println!("  {memory:.1} MB anonymous with the unwinder, and {:.1} MB of BPF maps", maps / 1e6);
    let interrupted = Instant::now();
    hostprof.stop()?;
    println!("  Ctrl-C to summary {:.2} s", interrupted.elapsed().as_secs_f64());
    let ends = hostprof.recording()?.tick_ends_us;
    let lengths = || ends.windows(2).map(|pair| pair[1] - pair[0]);
    let (missed, longest) = (lengths().filter(|us| *us > 150_000).count(), lengths().max().unwrap_or(0));
    let bytes = hostprof.file_bytes()? / ends.len() as u64;
    println!(
        "  at 100 ms: {missed} of {} ticks missed, the longest {} ms, {bytes} bytes each",
        ends.len(),
        longest / 1000
    );
    Ok(())
}

pub fn soak() -> anyhow::Result<()> {
    let server = Server::postgres(&[]);
    server.pgbench_prepare(1);
    // A new backend for each transaction, so that threads and processes come and go all the time.
    let load = server.pgbench(&["--connect", "--rate=10", "--client=4", "--time=2000"]);
    let _load = Running(command(&load).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
    let mut hostprof = Hostprof::start(server.pid(), &["--interval", "10ms"])?;
    print!("Soak at 10 ms, anonymous MB every 210 s:");
    for _ in 0..5 {
        sleep(Duration::from_secs(210));
        print!(" {:.1}", hostprof.process.anonymous_megabytes()?);
    }
    hostprof.stop()?;
    println!(", over {} windows", hostprof.recording()?.tick_ends_us.len());
    Ok(())
}
