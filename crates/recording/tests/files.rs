//! Writes recordings and reads them back, whole, cut and damaged.

use hostprof_recording::*;

static COUNTER: Metric = Metric::counter("test.counter", "events", "A counter.");
static GAUGE: Metric = Metric::gauge("test.gauge", "bytes", "A gauge.");
const SERIES: [(&Metric, &str); 4] = [(&COUNTER, "a"), (&COUNTER, "b"), (&GAUGE, ""), (&GAUGE, "é\"")];

type Expected = Vec<[Option<u64>; 4]>;

fn random_file(seed: u64, ticks: u64) -> (Vec<u8>, Expected) {
    let mut random = fastrand::Rng::with_seed(seed);
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut writer = Writer::new(file.reopen().unwrap(), &Header::default()).unwrap();
    let mut encoder = Encoder::default();
    let mut expected = Vec::new();
    for tick in 1..=ticks {
        let mut readings = Readings::default();
        expected.push(SERIES.map(|(metric, instance)| {
            let value = random.u64(0..6);
            match value {
                4 => readings.missing(metric, instance, "reset"),
                5 => {}
                _ => readings.value(metric, instance, value),
            }
            (value < 4).then_some(value)
        }));
        writer.append(&encoder.tick(tick * 1_000_000, &readings, None)).unwrap();
        serde_json::from_slice::<serde_json::Value>(&std::fs::read(&file).unwrap()).expect("whole JSON");
    }
    (std::fs::read(&file).unwrap(), expected)
}

fn assert_holds(recording: &Recording, ticks: Ticks, expected: &Expected) {
    for (column, (metric, instance)) in SERIES.iter().enumerate() {
        let wanted: Vec<_> = expected[ticks.clone()].iter().map(|tick| tick[column]).collect();
        let read = match recording.series(&metric.name, instance) {
            Some(series) => series.values(ticks.clone()).collect(),
            None => vec![None; ticks.len()],
        };
        assert_eq!(read, wanted);
    }
}

#[test]
fn values_and_gaps_come_back_as_written_in_any_range() {
    for seed in 0..30 {
        let (bytes, expected) = random_file(seed, 25);
        let recording = Recording::parse(&bytes).unwrap();
        for start in 0..25 {
            assert_holds(&recording, start..25, &expected);
        }
    }
}

#[test]
fn a_file_cut_at_any_byte_keeps_every_finished_tick() {
    let (bytes, expected) = random_file(7, 8);
    let first_line = bytes.iter().position(|byte| *byte == b'\n').unwrap();
    for cut in first_line..bytes.len() {
        let text = String::from_utf8_lossy(&bytes[..cut]);
        let is_whole_tick = |line: &&str| line.starts_with(r#"{"tick""#) && line.contains("}}");
        let finished = text.lines().filter(is_whole_tick).count();
        for padding in [0, 100] {
            let recording = Recording::parse(&[&bytes[..cut], &vec![0; padding]].concat()).unwrap();
            assert_eq!(recording.ticks(), 0..finished);
            assert_holds(&recording, 0..finished, &expected);
        }
    }
}

#[test]
fn a_file_saved_again_by_other_tools_reads_the_same() {
    let (bytes, expected) = random_file(3, 10);
    let sorted: serde_json::Value = serde_json::from_slice(&bytes).unwrap();
    let pretty = format!("\u{feff}{sorted:#}").replace('\n', "\r\n");
    assert_holds(&Recording::parse(pretty.as_bytes()).unwrap(), 0..10, &expected);
}

#[test]
fn other_files_and_newer_versions_are_named_as_such() {
    for other in ["", "[1]", "{}", "tps: 12", r#"{"format":"csv","entries":[1]}"#] {
        assert!(matches!(Recording::parse(other.as_bytes()), Err(ReadError::NotARecording)), "{other}");
    }
    for newer in [
        r#"{"format":"hostprof","version":99,"header":7}"#,
        r#"{"entries":[{"new":1}],"format":"hostprof","header":7,"version":99}"#,
    ] {
        assert!(matches!(Recording::parse(newer.as_bytes()), Err(ReadError::Newer(99))), "{newer}");
    }
}

#[test]
fn damage_is_reported_with_its_line() {
    let text = "{\"format\":\"hostprof\",\"version\":1,\"header\":{},\"entries\":[\n\
                {\"tick\":{\"end_us\":5,\"values\":[3,1]}}]}";
    let message = Recording::parse(text.as_bytes()).unwrap_err().to_string();
    assert!(message.contains("series 3 is used but not defined at line 2"), "{message}");
}

#[test]
fn changed_bytes_never_panic_the_reader() {
    let (bytes, _) = random_file(5, 10);
    let mut random = fastrand::Rng::with_seed(5);
    let mut refused = 0;
    for _ in 0..2000 {
        let mut changed = bytes.clone();
        changed[random.usize(..bytes.len())] = *random.choice(b"0123456789,[]{}\"-e").unwrap();
        match Recording::parse(&changed) {
            Ok(read) => read.series.iter().for_each(|series| _ = read.total(series, read.ticks())),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 1000);
}
