//! The percentiles that tools print, as tails.

use crate::scan::leading;
use hostprof_recording::{FineHistogram, MOST_TAILS, Tail};

pub const MICROSECONDS: f64 = 1.0;
pub const MILLISECONDS: f64 = 1e3;

/// Adds pairs of percentile and latency to the tail of `operation`, which is a word of ours, or empty
/// for all operations. Tools print zero where they measured nothing.
pub fn add(
    tails: &mut Vec<Tail>,
    operation: &str,
    unit_us: f64,
    percentiles: impl IntoIterator<Item = (f64, f64)>,
) {
    for (which, latency) in percentiles {
        let us = (latency * unit_us * 1e3).round() / 1e3;
        if !(50.0..100.0).contains(&which) || !(us > 0.0 && us < 1e18) {
            continue;
        }
        if tails.len() < MOST_TAILS && tails.iter().all(|tail| tail.operation != operation) {
            tails.push(Tail { operation: operation.into(), ..Tail::default() });
        }
        let Some(tail) = tails.iter_mut().find(|tail| tail.operation == operation) else { return };
        let known = &mut tail.percentiles_us;
        known.retain(|(other, _)| *other != which);
        if known.len() < MOST_TAILS {
            known.insert(known.partition_point(|(other, _)| *other < which), (which, us));
        }
    }
}

/// The tail of all operations together.
pub fn of(unit_us: f64, percentiles: impl IntoIterator<Item = (f64, f64)>) -> Vec<Tail> {
    let mut tails = Vec::new();
    add(&mut tails, "", unit_us, percentiles);
    tails
}

pub fn counted(histograms: Vec<FineHistogram>) -> Vec<Tail> {
    let has_any = histograms.iter().any(|histogram| !histogram.is_empty());
    Vec::from_iter(has_any.then(|| Tail { histograms, ..Tail::default() }))
}

/// The percentile that a name such as `p99.9`, `P50`, `99th(us)`, `95thPercentileLatency` or `90` stands for.
pub fn named(name: &str) -> Option<f64> {
    let name = name.trim_ascii();
    Some(leading(name.strip_prefix(['p', 'P']).unwrap_or(name))?.0)
}

/// The percentiles in a list such as `Count: 5, 50th(us): 243, 99th(us): 381`.
pub fn listed(list: &str, separator: char) -> impl Iterator<Item = (f64, f64)> {
    list.split(',').filter_map(move |item| {
        let (name, latency) = item.split_once(separator)?;
        Some((named(name)?, leading(latency)?.0))
    })
}
