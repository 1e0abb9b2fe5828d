//! Run by `scripts/fuzz`, which names the reader in `FUZZ` and a sound recording in `RECORDING`.
#![no_main]

use hostprof_analyze::results::Source;
use hostprof_fuzz::{arguments, garbled, join, log, present, source, statement};
use std::sync::LazyLock;

static READER: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ").unwrap());
static SOUND_BYTES: LazyLock<Vec<u8>> =
    LazyLock::new(|| std::fs::read(std::env::var_os("RECORDING").unwrap()).unwrap());
static SOUND: LazyLock<Source> = LazyLock::new(|| source(&SOUND_BYTES).unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| match READER.as_str() {
    "recording" => {
        if let Some(damaged) = source(bytes) {
            let started_unix_us = SOUND.recording.header.started_unix_us.unwrap();
            join([bytes, &SOUND_BYTES], started_unix_us + 1_000_000);
            join([&SOUND_BYTES, bytes], 0);
            present(&SOUND, damaged);
        }
    }
    "log" => drop(log(bytes)),
    "report-of-log" => log(bytes).into_iter().for_each(|imported| present(&imported, imported.clone())),
    "arguments" => arguments(bytes),
    "statement" => statement(bytes),
    other => panic!("there is no reader {other}"),
});

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], length: usize, most: usize, seed: u32| {
    if *READER != "recording" || seed.is_multiple_of(4) {
        return libfuzzer_sys::fuzzer_mutate(buffer, length, most);
    }
    let text =
        garbled(&String::from_utf8_lossy(&buffer[..length]), &mut fastrand::Rng::with_seed(seed.into()));
    let length = text.len().min(most);
    buffer[..length].copy_from_slice(&text.as_bytes()[..length]);
    length
});
