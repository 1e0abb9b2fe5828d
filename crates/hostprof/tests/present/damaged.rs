//! A real recording, cut and garbled: each reading gives a result or an error, and never a crash.

use crate::made::Desk;
use crate::recorded::{record, ticking};
use fastrand::Rng;
use hostprof_fuzz::{present, source};
use std::time::{Duration, Instant};

const ODD_NUMBERS: [&str; 12] = [
    "0",
    "1",
    "2",
    "-1",
    "1e308",
    "-1e308",
    "1e-320",
    "4294967296",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "999999999999999",
];

/// The file named by `RECORDING`, or else a new one.
fn specimen() -> String {
    let desk = Desk::new();
    let path = std::env::var_os("RECORDING").map(Into::into).unwrap_or_else(|| {
        assert!(record(&desk, "run", &ticking(20, 8..11)).status().unwrap().success());
        desk.0.path().join("run")
    });
    std::fs::read_to_string(path).unwrap()
}

fn garbled(text: &str, random: &mut Rng) -> String {
    let mut lines: Vec<String> = text.lines().map(Into::into).collect();
    let is_data = |line: &String| {
        ["tick", "window", "feed", "format", "mark"]
            .iter()
            .any(|kind| line.starts_with(&format!("{{\"{kind}")))
    };
    for _ in 0..random.usize(1..4) {
        let data: Vec<usize> = (0..lines.len()).filter(|at| is_data(&lines[*at])).collect();
        let at = if random.u8(..4) > 0 { random.choice(data).unwrap() } else { random.usize(..lines.len()) };
        let line = lines[at].clone();
        let starts_number =
            |at: &usize| b":,[".contains(&line.as_bytes()[at - 1]) && line.as_bytes()[*at].is_ascii_digit();
        let numbers: Vec<usize> = (1..line.len()).filter(starts_number).collect();
        match (random.u8(..10), random.choice(numbers)) {
            (0, _) => drop(lines.remove(at)),
            (1, _) => lines.insert(at, line),
            (_, Some(start)) => {
                let length = line[start..].find([',', ']', '}']).unwrap_or(0);
                lines[at].replace_range(start..start + length, random.choice(ODD_NUMBERS).unwrap());
            }
            (_, None) => {}
        }
    }
    lines.join("\n")
}

fn garble(seeds: std::ops::Range<u64>) {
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
fn garbled_numbers_and_lines_never_crash_a_reader() {
    garble(0..100);
}

#[test]
#[ignore = "takes minutes"]
fn slow_garbling() {
    garble(100..10_000);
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
