//! The time that each tool adds to a context switch.

use crate::loads::{Load, Started};
use crate::median;
use crate::tools::{Hostprof, Peer, empty_programs};
use anyhow::ensure;

#[derive(Clone, Copy)]
enum Tool {
    Hostprof,
    Peer(Peer),
    HostprofElsewhere,
    EmptyPrograms,
}

const TOOLS: [(&str, Tool); 5] = [
    ("hostprof", Tool::Hostprof),
    ("bpftrace", Tool::Peer(Peer::Bpftrace)),
    ("offcputime", Tool::Peer(Peer::Offcputime)),
    ("hostprof on another process", Tool::HostprofElsewhere),
    ("two empty programs", Tool::EmptyPrograms),
];

pub fn run(load: Load, rounds: usize) -> anyhow::Result<()> {
    let mut players = load.start()?;
    let (mut untraced, mut added) = (vec![play(&mut players)?], TOOLS.map(|_| Vec::new()));
    for _ in 0..rounds {
        for ((_, tool), added) in TOOLS.iter().zip(&mut added) {
            let traced = tool.play(&mut players)?;
            // Each tool is set against the untraced runs just before and after it.
            untraced.push(play(&mut players)?);
            added.push(traced - untraced.iter().rev().take(2).sum::<f64>() / 2.0);
        }
    }
    let added = added.map(median);
    println!("{load:?}: {:.0} ns a switch untraced, median of {rounds}", median(untraced));
    for ((name, _), added) in TOOLS.iter().zip(added) {
        println!("  {name:<28} {added:+6.0} ns");
    }
    println!("  hostprof over the cheaper peer: {:.3}", added[0] / added[1].min(added[2]));
    Ok(())
}

impl Tool {
    fn play(self, players: &mut Started) -> anyhow::Result<f64> {
        let pid = players.process.pid();
        match self {
            Self::Hostprof => play_while_recording(players, pid),
            Self::Peer(peer) => peer.start(pid).and_then(|_tracing| play(players)),
            Self::HostprofElsewhere => {
                let bystander = Load::TenSleepers.start()?;
                play_while_recording(players, bystander.process.pid())
            }
            Self::EmptyPrograms => empty_programs().and_then(|_attached| play(players)),
        }
    }
}

fn play_while_recording(players: &mut Started, pid: u32) -> anyhow::Result<f64> {
    let mut hostprof = Hostprof::start(pid, &[])?;
    // The agent reads the target's symbols once, as its first stacks come.
    play(players)?;
    let traced = play(players)?;
    hostprof.stop()?;
    let ticks = hostprof.recording()?.threads;
    ensure!(ticks.iter().any(|tick| !tick.wait_stacks.is_empty()), "hostprof took no stacks");
    Ok(traced)
}

fn play(players: &mut Started) -> anyhow::Result<f64> {
    Ok(median(vec![players.play()?, players.play()?, players.play()?]))
}
