//! A real recording, cut and garbled: each reading gives a result or an error, and never a crash.

use crate::made::Desk;
use crate::recorded::{record, ticking};
use fastrand::Rng;
use hostprof_fuzz::{garbled, present, source};
use std::time::{Duration, Instant};

fn specimen() -> String {
    let desk = Desk::new();
    assert!(record(&desk, "run", &ticking(20, 8..11)).status().unwrap().success());
    std::fs::read_to_string(desk.0.path().join("run")).unwrap()
}

#[test]
fn garbled_numbers_and_lines_never_crash_a_reader() {
    let seeds = 0..100;
    let text = specimen();
    let sound = source(text.as_bytes()).unwrap();
    let (mut read, mut failed) = (0, Vec::new());
    for seed in seeds.clone() {
        let Some(damaged) = source(garbled(&text, &mut Rng::with_seed(seed)).as_bytes()) else { continue };
        let start = Instant::now();
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| present(&sound, damaged)));
        // Only a loop over a garbled count takes this long.
        failed.extend((outcome.is_err() || start.elapsed() > Duration::from_secs(20)).then_some(seed));
        read += 1;
    }
    assert_eq!(failed, [0; 0]);
    assert!(read > seeds.count() / 4, "only {read} were readable");
}

#[test]
fn a_recording_cut_anywhere_keeps_its_finished_ticks() {
    let text = specimen();
    let sound = source(text.as_bytes()).unwrap();
    let header = text.find('\n').unwrap();
    for (number, end) in (header..text.len()).step_by(text.len() / 200).enumerate() {
        let cut = &text.as_bytes()[..end];
        let finished = cut
            .split_inclusive(|byte| *byte == b'\n')
            .filter(|line| line.starts_with(b"{\"tick") && line.ends_with(b"\n"));
        let source = source(cut).unwrap();
        assert!(source.recording.ticks().len() >= finished.count(), "cut at {end}");
        if number % 10 == 0 {
            present(&sound, source);
        }
    }
}
