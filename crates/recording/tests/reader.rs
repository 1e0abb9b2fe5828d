//! Reading by lines gives what parsing the whole document gives, for sound, cut and damaged files.

use hostprof_recording::input::Input;
use hostprof_recording::*;
use std::ops::Range;

static COUNTER: Metric = Metric::counter("counter", "", "");
static GAUGE: Metric = Metric::gauge("gauge", "", "");
static LATENCY: Metric = Metric::histogram("latency", "");
const SECOND: u64 = 1_000_000;

fn file(ticks: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(ticks);
    let mut entries = vec![
        Entry::Module(Module::default()),
        Entry::Frames(vec![Frame { module: 0, offset: 0, name: None }]),
        Entry::Stacks(Rows(vec![[0, 0]; 4])),
        Entry::Statement(Statement::None),
        Entry::SessionGroup(SessionGroup::default()),
        Entry::Feed(Feed::default()),
    ];
    entries.extend([(); 4].map(|()| Entry::Site(Site::default())));
    let (mut polls, counters) =
        (PollEncoder::default(), ["rising", "level"].map(|name| Counter::new(name, "")));
    let (mut encoder, mut level) = (Encoder::default(), 0);
    for tick in 1..=ticks {
        let (mut readings, mut events) = (Readings::default(), Histogram::default());
        level = if random.u32(..1500) == 0 { random.u64(..) } else { level };
        events.add(random.usize(..200), random.u64(..3));
        readings.value(&GAUGE, "", level);
        readings.histogram(&LATENCY, "a", events.clone());
        readings.histogram(&LATENCY, "b", events.clone());
        match random.u32(..300) {
            0 => readings.missing(&COUNTER, "", "reset"),
            _ => readings.value(&COUNTER, "", random.u64(..3)),
        }
        let mut rows = || Rows::from_iter((0..4).map(|id| [id, random.u64(..4), random.u64(1..1 << 40)]));
        let waits = Rows(vec![[1, 0, 0, tick]]);
        let threads = ThreadTick {
            waits: rows(),
            running: rows(),
            wait_stacks: rows(),
            waker_stacks: rows(),
            latencies: vec![(0, events)],
            statements: StatementTick { waits, ..StatementTick::default() },
            ..ThreadTick::default()
        };
        entries.extend(encoder.tick(tick * SECOND, &readings, (tick % 7 != 0).then_some(threads)));
        let values = [tick as f64 * 1.125, random.u64(..50) as f64];
        entries.extend(polls.poll((tick * SECOND) as i64, false, counters.iter().zip(values)));
        entries.push(Entry::Window(FeedWindow { end_us: tick as i64, ops: 0.25, ..FeedWindow::default() }));
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    let header = Header { interval_us: SECOND, ..Header::default() };
    Writer::new(file.reopen().unwrap(), &header).unwrap().append(&entries).unwrap();
    std::fs::read(file).unwrap()
}

fn read(bytes: &[u8], detail: Detail) -> Result<Recording, ReadError> {
    let reader = Reader { detail, spill: Spill::new(20_000, std::env::temp_dir()), helpers: 1 };
    reader.read(Input::from_bytes(bytes)?)?.recording()
}

/// All that the ticks which end in these seconds say.
fn contents(recording: &Recording, seconds: Range<u64>) -> String {
    let first_from = |second: u64| recording.tick_ends_us.partition_point(|end| *end / SECOND < second);
    let ticks = first_from(seconds.start)..first_from(seconds.end);
    let series = recording.series.iter().map(|series| {
        let histograms = series.histograms(ticks.clone()).map(|(_, events)| events);
        (Vec::from_iter(series.values(ticks.clone())), Vec::from_iter(histograms))
    });
    let threads = Vec::from_iter(recording.threads.within(ticks.clone()).map(|(_, tick)| tick));
    let statements = Vec::from_iter(recording.threads.statements(ticks.clone()).map(|(_, tick)| tick));
    let polls = recording.server.polls.iter().enumerate();
    let polls = polls.filter(|(_, poll)| seconds.contains(&(poll.at_us as u64 / SECOND)));
    let counters = Vec::from_iter(polls.flat_map(|(number, poll)| {
        recording.server.counters.iter().map(move |it| (poll.at_us, it.at(number), it.falls.min(2)))
    }));
    let (series, windows) = (Vec::from_iter(series), recording.windows.to_vec());
    format!(
        "{:?} {series:?} {threads:?} {statements:?} {windows:?} {counters:?}",
        &recording.tick_ends_us[ticks]
    )
}

#[track_caller]
fn assert_read_alike(bytes: &[u8]) {
    // The two word a fault of syntax differently, but must send the user to the same line.
    let place = |error: String| match error.split_once(" at line ") {
        Some((_, place)) => place.split(' ').next().unwrap().to_owned(),
        None => error,
    };
    let shown = |read: Result<Recording, ReadError>| {
        read.map(|recording| contents(&recording, 0..u64::MAX)).map_err(|error| place(error.to_string()))
    };
    let (by_lines, whole) = (shown(read(bytes, Detail::All)), shown(Recording::parse(bytes)));
    assert!(by_lines == whole, "{:?} and {:?}", by_lines.err(), whole.err());
}

#[test]
fn a_short_file_reads_alike_however_it_is_cut_or_damaged() {
    let (bytes, mut random) = (file(4), fastrand::Rng::with_seed(1));
    for _ in 0..400 {
        assert_read_alike(
            &[&bytes[..random.usize(..bytes.len())], &vec![0; random.usize(..2) * 50]].concat(),
        );
        let mut changed = bytes.clone();
        changed[random.usize(..bytes.len())] = *random.choice(b"0123456789,[]{}\"-e \n").unwrap();
        assert_read_alike(&changed);
    }
}

#[test]
fn a_file_of_several_blocks_reads_alike_in_any_layout() {
    let text = String::from_utf8(file(5000)).unwrap();
    assert!(text.len() > 2 << 20);
    let middle = r#"{"tick":{"end_us":2500000000,"#;
    for (from, to) in [
        ("\n", "\r\n"),
        (middle, "{\n\"tick\":{\"end_us\":2500000000,"),
        (middle, r#"{"tick":{"end_us":5,"#),
        (middle, r#"{"tock":{"end_us":2500000000,"#),
    ] {
        assert_read_alike(text.replace(from, to).as_bytes());
    }
}

#[test]
fn a_range_is_whole_and_the_rest_keeps_its_sums() {
    let sums = |recording: &Recording| {
        let mut sums = [[0; 5]; 4];
        for tick in recording.threads.iter() {
            for (table, rows) in [tick.waits, tick.running, tick.wait_stacks].iter().enumerate() {
                rows.iter().for_each(|row| sums[row[0] as usize][table] += row[2]);
            }
        }
        for (_, tick) in recording.threads.statements(recording.ticks()) {
            tick.waits.iter().for_each(|row| sums[row[0] as usize][3] += row[3]);
        }
        for (number, series) in recording.series.iter().enumerate().skip(1) {
            sums[number][4] = series.values(recording.ticks()).flatten().sum();
        }
        (sums, recording.tick_ends_us.last().copied())
    };
    let bytes = file(5000);
    let whole = Recording::parse(&bytes).unwrap();
    for from in [0, 1777, 4940] {
        let part = read(&bytes, Detail::Around(from as f64..from as f64 + 60.0)).unwrap();
        assert!(part.ticks().len() < 1500);
        let near = u64::saturating_sub(from, 600)..from + 660;
        assert!(contents(&part, near.clone()) == contents(&whole, near));
        assert_eq!(sums(&part), sums(&whole));
    }
    let outline = read(&bytes, Detail::Outline).unwrap();
    assert_eq!((outline.windows.len(), outline.seconds(outline.ticks())), (5000, 5000.0));
}

#[test]
fn damage_outside_a_range_never_panics_the_reader() {
    let (bytes, mut random) = (file(6), fastrand::Rng::with_seed(2));
    let refused = (0..1000).filter(|_| {
        let mut changed = bytes.clone();
        changed[random.usize(..bytes.len())] = *random.choice(b"0123456789,[]{}\"-e").unwrap();
        read(&changed, Detail::Around(5000.0..5001.0)).is_err()
    });
    assert!(refused.count() > 300);
}
