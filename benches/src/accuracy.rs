//! A recording at the defaults beside one of the same seconds that differs in one option.

use crate::tools::{Hostprof, beside_us};
use crate::workloads::Workload;
use aya::sys::{Stats, enable_stats};
use serde_json::Value;
use std::collections::BTreeMap;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

/// Each class and each of the top ten locks, against `--exact`.
pub fn against_exact(workloads: &[Workload], time: Duration) -> anyhow::Result<()> {
    println!("The figure that is furthest from that of --exact, in points of the time that was not idle:");
    for workload in workloads {
        let load = workload.start()?;
        let mut both = [Hostprof::start(load.target(), &[])?, Hostprof::start(load.target(), &["--exact"])?];
        sleep(time);
        both.iter_mut().try_for_each(Hostprof::stop)?;
        let [sliced, exact] = [report(&both[0])?, report(&both[1])?];
        let (ours, right) = (threads(&sliced, usize::MAX), threads(&exact, 10));
        let busy: f64 = right
            .iter()
            .filter(|(name, _)| name.starts_with("class") && *name != "class idle")
            .map(|it| it.1)
            .sum();
        let misses = right.iter().map(|(name, right)| (name, ours.get(name).unwrap_or(&0.0) - right, right));
        let worst = misses
            .filter(|it| it.0 != "class idle")
            .max_by(|one, other| one.1.abs().total_cmp(&other.1.abs()));
        let (name, miss, right) = worst.ok_or_else(|| anyhow::anyhow!("nothing was traced"))?;
        let share = sliced["traced_share"].as_f64().unwrap_or(1.0) * 100.0;
        println!(
            "  {:<8} {share:4.1}% traced: {name}, {:+.1} points, {:+.1}% of itself",
            format!("{workload:?}"),
            miss / busy * 100.0,
            miss / right * 100.0
        );
    }
    Ok(())
}

fn report(hostprof: &Hostprof) -> anyhow::Result<Value> {
    let output = Command::new(beside_us("hostprof")?)
        .args(["report", "--format=json"])
        .arg(&hostprof.file)
        .output()?;
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// The average number of threads in each class and at each of the first locks.
fn threads(report: &Value, locks: usize) -> BTreeMap<String, f64> {
    let classes = report["thread_seconds"].as_object().into_iter().flatten();
    let classes = classes.map(|(class, seconds)| (format!("class {class}"), seconds));
    let locks = report["locks"].as_array().into_iter().flatten().take(locks);
    let all = classes.chain(locks.map(|lock| (format!("lock {}", lock["name"]), &lock["seconds"])));
    all.filter_map(|(name, seconds)| Some((name, seconds.as_f64()? / report["duration_s"].as_f64()?)))
        .collect()
}

/// Too small to show in throughput, so it is measured as CPU time: the agent's, and that of its programs.
pub fn cost_of_statements(workloads: &[Workload], time: Duration) -> anyhow::Result<()> {
    let _statistics = enable_stats(Stats::RunTime)?;
    let cpu_seconds = time.as_secs_f64() * std::thread::available_parallelism()?.get() as f64;
    println!("The share of the machine, as agent + programs, with statements and with --no-statements:");
    for workload in workloads {
        let load = workload.start()?;
        let both =
            [Hostprof::start(load.target(), &[])?, Hostprof::start(load.target(), &["--no-statements"])?];
        let read = |Hostprof { process, .. }: &Hostprof| {
            anyhow::Ok([process.cpu_seconds()?, process.bpf_total("prog_id", "run_time_ns")? / 1e9])
        };
        // Past the reading of the binaries.
        sleep(Duration::from_secs(2));
        let before = [read(&both[0])?, read(&both[1])?];
        sleep(time);
        print!("  {:<8}", format!("{workload:?}"));
        for (hostprof, before) in both.iter().zip(before) {
            let after = read(hostprof)?;
            let [agent, programs] = [0, 1].map(|part| (after[part] - before[part]) / cpu_seconds * 100.0);
            print!("  {agent:.2}% + {programs:.2}%");
        }
        println!();
    }
    Ok(())
}
