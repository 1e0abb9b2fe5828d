//! Runs a load in several threads, and prints its throughput in the form that hostprof reads.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Each thread makes its own step with `prepare`, and repeats it. A step returns the operations it did.
pub fn drive<Step>(
    threads: u64,
    seconds: u64,
    unit: &str,
    prepare: impl Fn(u64) -> anyhow::Result<Step> + Sync,
) -> anyhow::Result<()>
where
    Step: FnMut() -> anyhow::Result<u64>,
{
    let (operations, is_over) = (AtomicU64::new(0), AtomicBool::new(false));
    let work = |thread| {
        let mut step = prepare(thread)?;
        while !is_over.load(Relaxed) {
            operations.fetch_add(step()?, Relaxed);
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|thread| scope.spawn(move || work(thread))).collect();
        let started = Instant::now();
        for second in 1..=seconds {
            std::thread::sleep(Duration::from_secs(second).saturating_sub(started.elapsed()));
            let ops = operations.swap(0, Relaxed);
            // With its own time, the first window leaves out whatever the program did to set up.
            println!(r#"{{"time": {second}, "ops": {ops}, "clients": {threads}, "unit": "{unit}"}}"#);
        }
        is_over.store(true, Relaxed);
        workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
    })
}
