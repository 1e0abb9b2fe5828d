//! An import's runs as the periods that are each looked for in a host log.

use crate::host_logs::Period;
use crate::stamp::Stamp;
use hostprof_recording::Recording;
use std::collections::BTreeMap;

/// `stamps` holds the clock at the start of each feed, where its log showed one.
pub fn of(recording: &Recording, stamps: &[Option<Stamp>]) -> Vec<Period> {
    let seconds = |us: i64| us as f64 / 1e6;
    let mut windows = vec![Vec::new(); recording.feeds.len()];
    for window in recording.windows.iter() {
        windows[window.feed as usize].push((window.start_us, window.end_us, window.ops));
    }
    let mut runs = Vec::new();
    for (((feed, end), mut windows), stamp) in
        recording.feeds.iter().zip(&recording.feed_ends).zip(windows).zip(stamps)
    {
        if windows.is_empty() {
            windows.extend(end.totals.as_ref().map(|totals| (feed.start_us, end.at_us, totals.ops)));
        }
        windows.retain(|(start_us, end_us, _)| end_us > start_us);
        runs.extend((!windows.is_empty()).then_some((feed.start_us, end.at_us, *stamp, windows)));
    }
    runs.sort_by_key(|(start_us, ..)| *start_us);
    let (mut periods, mut runs) = (Vec::new(), runs.into_iter().peekable());
    while let Some((start_us, mut end_us, stamp, mut windows)) = runs.next() {
        // Generators that ran side by side are one period.
        while let Some((_, later_us, _, more)) = runs.next_if(|(next_us, ..)| *next_us < end_us) {
            end_us = end_us.max(later_us);
            windows.extend(more);
        }
        // The rate changes at each edge of a window.
        let mut changes = BTreeMap::<i64, f64>::new();
        for (start_us, end_us, ops) in &windows {
            let rate = ops / seconds(end_us - start_us);
            *changes.entry(*start_us).or_default() += rate;
            *changes.entry(*end_us).or_default() -= rate;
        }
        let (mut rate, mut done, mut reached_us) = (0.0, 0.0, start_us);
        let work = changes.into_iter().map(|(at_us, change)| {
            done += rate * seconds(at_us - reached_us);
            (rate, reached_us) = (rate + change, at_us);
            (seconds(at_us), done)
        });
        let (from_us, to_us, _) = windows[windows.len() / 2];
        let (start_s, end_s, window_s) = (seconds(start_us), seconds(end_us), seconds(to_us - from_us));
        periods.extend((end_s > start_s).then(|| Period {
            start_s,
            end_s,
            stamp,
            work: work.collect(),
            window_s,
        }));
    }
    periods
}
