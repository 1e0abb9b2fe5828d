//! Loads that lean on one thing each: `workload KIND SECONDS`.

use anyhow::bail;
use hostprof_examples::drive;
use memmap2::{Advice, MmapMut};
use std::hint::black_box;

const BATCH: u64 = 1000;

fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["allocate", seconds] => allocate(seconds.parse()?),
        ["chase-huge-pages", seconds] => chase(Advice::HugePage, seconds.parse()?),
        ["chase-small-pages", seconds] => chase(Advice::NoHugePage, seconds.parse()?),
        _ => bail!("usage: workload allocate|chase-huge-pages|chase-small-pages SECONDS"),
    }
}

/// The blocks are too large for glibc's per-thread cache, so each takes the arena's lock.
fn allocate(seconds: u64) -> anyhow::Result<()> {
    drive(8, seconds, "operations", |thread| {
        let mut random = fastrand::Rng::with_seed(thread);
        let mut blocks = vec![Vec::<u8>::new(); 64];
        Ok(move || {
            for _ in 0..BATCH {
                blocks[random.usize(..64)] = black_box(Vec::with_capacity(random.usize(1100..4000)));
            }
            Ok(BATCH)
        })
    })
}

fn chase(advice: Advice, seconds: u64) -> anyhow::Result<()> {
    let mut memory = MmapMut::map_anon(1 << 30)?;
    memory.advise(advice)?;
    memory.fill(1);
    let memory = &memory[..];
    drive(1, seconds, "operations", |_| {
        let mut place = 1usize;
        Ok(move || {
            place = black_box(read_at_random(memory, place));
            Ok(BATCH)
        })
    })
}

/// Each read's address depends on the one before, so that no TLB miss is hidden.
#[inline(never)]
fn read_at_random(memory: &[u8], start: usize) -> usize {
    (0..BATCH).fold(start, |place, _| {
        let byte = memory[(place >> 20) % memory.len()];
        place.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(byte.into())
    })
}
