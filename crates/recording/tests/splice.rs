//! A recording that is cut into files and joined again says what it said before.

use hostprof_recording::splice::{Join, Splice, Stream};
use hostprof_recording::*;
use std::io::{Read, Seek};

static COUNTER: Metric = Metric::counter("counter", "", "");
static GAUGE: Metric = Metric::gauge("gauge", "", "");
static LATENCY: Metric = Metric::histogram("latency", "");
const SECOND: u64 = 1_000_000;
const TICKS: u64 = 24;

/// Series come and go, and each tick may define a site with a stack.
fn random_entries(random: &mut fastrand::Rng) -> Vec<Entry> {
    let mut entries = vec![Entry::Module(Module { path: "server".into(), build_id: None })];
    let (mut encoder, mut sites) = (Encoder::default(), 0);
    let (mut polls, mut polled) = (PollEncoder::default(), std::collections::BTreeMap::<Counter, f64>::new());
    for tick in 1..=TICKS {
        *polled.entry(Counter::new(random.u8(..5).to_string(), "")).or_default() +=
            f64::from(random.i8(..)) / 8.0;
        entries.extend(polls.poll(
            (tick * SECOND - SECOND / 2) as i64,
            false,
            polled.iter().map(|(name, value)| (name, *value)),
        ));
        let relations = [("5/1".into(), tick.to_string())].into();
        entries.extend((tick % 7 == 1).then_some(Entry::Catalog(Catalog {
            at_us: tick * SECOND - 1,
            relations,
            ..Catalog::default()
        })));
        let mut readings = Readings::default();
        for metric in [&COUNTER, &GAUGE, &LATENCY] {
            let mut events = Histogram::default();
            events.add(40, random.u64(..2));
            match random.u8(..8) {
                0 => {}
                1 => readings.missing(metric, "a", "denied"),
                _ if metric.kind == Kind::Histogram => readings.histogram(metric, "a", events),
                _ => readings.value(metric, "a", random.u64(..2)),
            }
        }
        let mut threads = ThreadTick::default();
        if sites == 0 || random.bool() {
            entries.push(Entry::Frames(vec![Frame { module: 0, offset: sites, name: None }]));
            entries.push(Entry::Stacks(Rows(vec![[random.u64(..=sites), sites]])));
            entries.push(Entry::Site(Site { thread: sites.to_string(), ..Site::default() }));
            threads.wait_stacks.push([sites, sites, 1]);
            sites += 1;
        }
        threads.waits.push([random.u64(..sites), random.u64(1..1000), 1]);
        entries.extend(encoder.tick(tick * SECOND, &readings, Some(threads)));
    }
    entries
}

/// The file of the seconds from `from` to `to`, with a feed that runs through all files.
fn file(stream: &Stream, from: u64, to: u64) -> Vec<u8> {
    let (from_us, to_us) = ((from * SECOND) as i64, (to * SECOND) as i64);
    let mut splice = Splice::default();
    let mut link = splice.enter(stream, -from_us, from_us, to_us);
    splice.add_feed(&mut link, 0, &Feed::default());
    for start_us in (from_us..to_us).step_by(SECOND as usize) {
        let window =
            FeedWindow { start_us, end_us: start_us + SECOND as i64, ops: 5.0, ..FeedWindow::default() };
        splice.copy_event(&link, &Entry::Window(window));
    }
    let header = Header { started_unix_us: Some(from_us), ..Header::default() };
    let mut writer = Writer::new(tempfile::tempfile().unwrap(), &header).unwrap();
    writer.append(&splice.entries).unwrap();
    let mut compressed = Vec::new();
    writer.file().rewind().unwrap();
    input::compress(Read::by_ref(&mut writer.file()), &mut compressed).unwrap();
    compressed
}

/// All that a tick says, with no number that refers to a definition.
fn meaning(recording: &Recording, tick: usize) -> String {
    let values = ["counter", "gauge", "latency"]
        .map(|name| recording.series(name, "a").and_then(|series| series.values(tick..tick + 1).next()?));
    let wait = recording.threads.within(tick..tick + 1).next().map(|(_, threads)| {
        let [site, microseconds, _] = threads.waits[0];
        let mut weights = recording.threads.iter().flat_map(|threads| threads.wait_stacks.0);
        let stack = recording.stack(weights.find(|row| row[0] == site).unwrap()[1]);
        let offsets = Vec::from_iter(stack.map(|frame| recording.frames[frame].offset));
        (&recording.sites[site as usize].thread, microseconds, offsets)
    });
    format!("{values:?} {wait:?}")
}

/// The poll in a tick, the one before it, and the catalog at the tick's end.
fn polled(recording: &Recording, tick: usize) -> String {
    let (server, end_us) = (&recording.server, recording.tick_ends_us[tick]);
    let poll = server.polls.iter().position(|poll| poll.at_us == (end_us - SECOND / 2) as i64).unwrap();
    let values = |poll: usize| {
        let known =
            server.counters.iter().filter_map(|history| Some((&history.counter.name, history.at(poll)?)));
        std::collections::BTreeMap::from_iter(known)
    };
    let earlier = (!server.polls[poll].follows_gap).then(|| values(poll - 1));
    let catalog =
        server.catalogs.iter().rfind(|catalog| catalog.at_us < end_us).map(|catalog| &catalog.relations);
    format!("{earlier:?} {:?} {catalog:?}", values(poll))
}

fn made(random: &mut fastrand::Rng) -> (Recording, Stream) {
    let (entries, mut stream) = (random_entries(random), Stream::default());
    entries.iter().for_each(|entry| stream.push(entry.clone()).unwrap());
    (Recording::from_entries(Header::default(), entries).unwrap(), stream)
}

#[test]
fn any_range_of_overlapping_files_is_that_range_of_the_whole() {
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..100 {
        let (whole, mut stream) = made(&mut random);
        let from = random.u64(..TICKS);
        let to = random.u64(from + 1..=TICKS);
        let mut join = Join::new((from * SECOND) as i64..(to * SECOND) as i64, &Reader::default());
        let (mut start, mut end) = (0, 0);
        while end < TICKS {
            start = random.u64(start.max(end.saturating_sub(2))..=end);
            end = (end + random.u64(1..6)).min(TICKS);
            stream.forget((start * SECOND) as i64);
            join.add(input::Input::from_bytes(&file(&stream, start, end)).unwrap()).unwrap();
        }
        let joined = join.finish().unwrap();
        assert_eq!(joined.tick_ends_us, Vec::from_iter((1..=to - from).map(|tick| tick * SECOND)));
        assert_eq!((joined.feeds.len(), joined.windows.len() as u64), (1, to - from));
        for tick in joined.ticks() {
            assert_eq!(meaning(&joined, tick), meaning(&whole, from as usize + tick));
            assert_eq!(polled(&joined, tick), polled(&whole, from as usize + tick));
        }
    }
}

#[test]
fn time_between_two_files_is_missing_and_not_zero() {
    let (whole, stream) = made(&mut fastrand::Rng::with_seed(1));
    let mut join = Join::new(0..i64::MAX, &Reader::default());
    join.add(input::Input::from_bytes(&file(&stream, 0, 5)).unwrap()).unwrap();
    join.add(input::Input::from_bytes(&file(&stream, 9, 12)).unwrap()).unwrap();
    let joined = join.finish().unwrap();
    assert_eq!((joined.tick_span(5), meaning(&joined, 5).as_str()), ((5.0, 9.0), "[None, None, None] None"));
    assert_eq!(meaning(&joined, 6), meaning(&whole, 9));
}

#[test]
fn a_part_of_a_long_stream_has_no_dead_device_and_inherits_the_recent_stack() {
    let (mut stream, mut encoder) = (Stream::default(), Encoder::default());
    stream.push(Entry::Module(Module { path: "server".into(), build_id: None })).unwrap();
    stream.push(Entry::Site(Site::default())).unwrap();
    for tick in 0..=2000u64 {
        let (mut readings, mut threads) = (Readings::default(), ThreadTick::default());
        readings.value(&COUNTER, &format!("veth{tick}"), 1);
        threads.waits.push([0, 1, 1]);
        // Stack 0 was the only one for nine tenths of the time. The last tick samples none.
        threads.wait_stacks.extend((tick < 2000).then_some([0, tick / 1800, 1000]));
        let frame = Entry::Frames(vec![Frame { module: 0, offset: tick, name: None }]);
        let entries = encoder.tick((tick + 1) * SECOND, &readings, Some(threads));
        for entry in [frame, Entry::Stacks(Rows(vec![[0, tick]]))].into_iter().chain(entries) {
            stream.push(entry).unwrap();
        }
    }
    let part = Recording::parse(&file(&stream, 2000, 2001)).unwrap();
    assert_eq!(Vec::from_iter(part.series.iter().map(|series| &series.instance)), ["veth2000"]);
    assert_eq!(Vec::from_iter(part.frames.iter().map(|frame| frame.offset)), [1]);
}
