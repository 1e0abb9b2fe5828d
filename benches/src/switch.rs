//! The time that each tool adds to a context switch.

use crate::loads::{Load, Started};
use crate::median;
use crate::tools::{Hostprof, Peer};
use anyhow::ensure;

const NAMES: [&str; 5] = ["untraced", "hostprof", "hostprof on another process", "bpftrace", "offcputime"];

pub fn run(load: Load, rounds: usize) -> anyhow::Result<()> {
    let mut players = load.start()?;
    let bystander = Load::TenSleepers.start()?;
    let pid = players.process.pid();
    let mut results = NAMES.map(|_| Vec::new());
    for _ in 0..rounds {
        // Each tool is set against the untraced runs just before and after it.
        let mut earlier = play(&mut players)?;
        results[0].push(earlier);
        for (tool, added) in results.iter_mut().enumerate().skip(1) {
            let traced = if tool <= 2 {
                let mut hostprof =
                    Hostprof::start(if tool == 1 { pid } else { bystander.process.pid() }, &[])?;
                let traced = play(&mut players)?;
                hostprof.stop()?;
                let ticks = hostprof.recording()?.threads;
                ensure!(
                    ticks.iter().flatten().any(|tick| !tick.wait_stacks.is_empty()),
                    "hostprof took no stacks"
                );
                traced
            } else {
                let _peer = [Peer::Bpftrace, Peer::Offcputime][tool - 3].start(pid)?;
                play(&mut players)?
            };
            let later = play(&mut players)?;
            added.push(traced - (std::mem::replace(&mut earlier, later) + later) / 2.0);
        }
    }
    let medians = results.map(median);
    println!("{load:?}: {:.0} ns a switch untraced, median of {rounds}", medians[0]);
    for (name, added) in NAMES.iter().zip(medians).skip(1) {
        println!("  {name:<28} {added:+6.0} ns");
    }
    println!("  hostprof over the cheaper peer: {:.3} (target 0.1)", medians[1] / medians[3].min(medians[4]));
    Ok(())
}

fn play(players: &mut Started) -> anyhow::Result<f64> {
    Ok(median(vec![players.play()?, players.play()?, players.play()?]))
}
