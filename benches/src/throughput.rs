//! The throughput that a load loses to a profiler, from short slices with it on and off in shuffled pairs.

use crate::switch::Switch;
use crate::tools::{Hostprof, Running, offcputime};
use crate::workloads::{Loaded, Workload};
use anyhow::ensure;
use clap::ValueEnum;
use hostprof_recording::Status;
use std::thread::sleep;
use std::time::{Duration, Instant};

const OFF: Duration = Duration::from_millis(40);
/// What a tool does by the clock all falls into the time for which it is on, so that is most of the time.
const ON: Duration = Duration::from_millis(160);
/// A slice is drawn out this often, by this much, for hostprof to end one of its own.
const EXTENSIONS: (usize, Duration) = (4, Duration::from_millis(10));
/// Neighbouring pairs are alike, so the interval is taken across this many runs of them.
const BATCHES: usize = 30;
const STUDENTS_T: f64 = 2.045;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Tool {
    /// hostprof at its defaults
    Hostprof,
    /// hostprof --exact
    Exact,
    /// hostprof on an idle process, beside the load
    Bystander,
    Offcputime,
    /// perf record with DWARF stacks, 99 times a second
    Perf,
    /// iostat, vmstat and pidstat, each second
    Sysstat,
    /// A process that does nothing, as a check of the method
    Nothing,
}

/// Requests and seconds.
type Work = [f64; 2];

pub fn run(workloads: &[Workload], tools: &[Tool], time: Duration) -> anyhow::Result<()> {
    println!("Throughput lost, with its 95% interval:");
    for workload in workloads {
        let load = workload.start()?;
        for tool in tools {
            println!(
                "  {:<8} {:<11} {}",
                format!("{workload:?}"),
                format!("{tool:?}"),
                measure(&load, *tool, time)?
            );
        }
    }
    Ok(())
}

fn measure(load: &Loaded, tool: Tool, time: Duration) -> anyhow::Result<String> {
    let (target, idle) = (load.target(), Running::start(&["sleep", "1d"])?);
    let hostprof = match tool {
        Tool::Hostprof => Some(Hostprof::start(target, &[])?),
        Tool::Exact => Some(Hostprof::start(target, &["--exact"])?),
        Tool::Bystander => Some(Hostprof::start(idle.pid(), &[])?),
        _ => None,
    };
    let words = |line: &str| Running::start(&Vec::from_iter(line.split(' ')));
    let peers = match tool {
        Tool::Offcputime => vec![offcputime(target)?],
        Tool::Perf => vec![words("perf record -a -F 99 --call-graph dwarf -o /dev/null")?],
        Tool::Sysstat => vec![words("iostat -x 1")?, words("vmstat 1")?, words("pidstat -urdw 1")?],
        _ => vec![idle],
    };
    // For hostprof to find what tracing costs.
    sleep(Duration::from_secs(1));
    let mut switch =
        Switch::take_over(hostprof.as_ref().map_or(&peers[..], |it| std::slice::from_ref(&it.process)))?;
    let (began, mut pairs) = (Instant::now(), Vec::new());
    while began.elapsed() < time || pairs.len() < BATCHES {
        let mut pair = [[0.0; 2]; 2];
        let first = fastrand::bool();
        for is_on in [first, !first] {
            pair[usize::from(is_on)] = slice(load, &mut switch, is_on)?;
        }
        pairs.push(pair);
    }
    let (lost, reach) = loss(&pairs);
    let rate = pairs.iter().map(|[off, _]| off[0] / off[1]).sum::<f64>() / pairs.len() as f64;
    let line =
        format!("{:5.2}% ± {:.2}  {} pairs, {rate:.0} requests/s", lost * 100.0, reach * 100.0, pairs.len());
    if let Some(mut hostprof) = hostprof {
        switch.wake()?;
        hostprof.stop()?;
        let recording = hostprof.recording()?;
        let failed = recording.collectors.values().find(|collector| collector.status == Status::Failed);
        ensure!(failed.is_none(), "being switched broke hostprof: {failed:?}");
    }
    Ok(line)
}

/// Leaves the profiler off.
fn slice(load: &Loaded, switch: &mut Switch, is_on: bool) -> anyhow::Result<Work> {
    let (mut work, mut length, mut extensions) = ([0.0; 2], if is_on { ON } else { OFF }, 0);
    if is_on {
        switch.on()?;
    }
    loop {
        // For the load to get over what this process has just done.
        sleep(Duration::from_millis(1));
        let (began, before) = (Instant::now(), load.requests()?);
        if is_on {
            switch.wake()?;
        }
        sleep(length);
        work = [work[0] + (load.requests()? - before) as f64, work[1] + began.elapsed().as_secs_f64()];
        if extensions >= EXTENSIONS.0 {
            switch.take_links()?;
        }
        if switch.try_off()? {
            return Ok(work);
        }
        (length, extensions) = (EXTENSIONS.1, extensions + 1);
    }
}

/// The share that was lost, and how far its interval reaches. Each pair is off, then on.
fn loss(pairs: &[[Work; 2]]) -> (f64, f64) {
    // The requests that were made with it on, and those that the slice beside it gives for as long.
    let batch = |index| {
        let pairs = &pairs[index * pairs.len() / BATCHES..(index + 1) * pairs.len() / BATCHES];
        pairs
            .iter()
            .fold([0.0; 2], |[made, expected], [off, on]| [made + on[0], expected + off[0] / off[1] * on[1]])
    };
    let batches: [[f64; 2]; BATCHES] = std::array::from_fn(batch);
    let [made, expected] = [0, 1].map(|column| batches.iter().map(|batch| batch[column]).sum::<f64>());
    let squares: f64 = batches.iter().map(|batch| (batch[0] - made / expected * batch[1]).powi(2)).sum();
    (1.0 - made / expected, STUDENTS_T * (squares * BATCHES as f64 / (BATCHES - 1) as f64).sqrt() / expected)
}

#[test]
fn a_planted_loss_is_within_the_interval_nineteen_times_in_twenty() {
    let mut random = fastrand::Rng::with_seed(1);
    let is_covered = |_: &u32| {
        let mut pair = |index: u32| {
            let level = 1000.0 + 300.0 * (f64::from(index) / 40.0).sin();
            [1.0, 0.97].map(|kept| [level * kept * (0.9 + 0.2 * random.f64()), 0.04])
        };
        let (lost, reach) = loss(&Vec::from_iter((0..300).map(&mut pair)));
        (lost - 0.03).abs() < reach
    };
    assert!((920..980).contains(&(0..1000).filter(is_covered).count()));
}
