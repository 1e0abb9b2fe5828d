use super::*;
use crate::Span;
use crate::threads::Threads;
use crate::throughput::Work;
use hostprof_recording::*;

const SECONDS: usize = 20;

/// A MySQL that does about `tps`. `each` gives counters' events in a second, from that second's number and transactions.
fn run(seed: u64, tps: f64, each: impl Fn(usize, f64) -> Vec<(&'static str, f64)>) -> (Recording, f64) {
    let (mut random, mut encoder) = (fastrand::Rng::with_seed(seed), PollEncoder::default());
    let values = [("server.protocol".into(), "mysql".into())].into();
    let (mut entries, mut ops) = (vec![Entry::Settings(Settings { at_us: 0, values })], 0.0);
    let mut totals = std::collections::BTreeMap::<Counter, f64>::new();
    for second in 0..=SECONDS {
        let done = if second == 0 { 0.0 } else { (tps * (0.8 + 0.4 * random.f64())).round() };
        ops += done;
        let mut events = each(second, done);
        events.push(("Questions", 20.0 * done));
        events.push(("Rare", f64::from(random.u8(..10) == 0)));
        events.push(("Bursty", if random.u8(..5) == 0 { 5000.0 } else { 0.0 }));
        events
            .into_iter()
            .for_each(|(name, count)| *totals.entry(Counter::new(name, "")).or_default() += count);
        entries.extend(encoder.poll(
            second as i64 * 1_000_000,
            false,
            totals.iter().map(|(name, total)| (name, *total)),
        ));
        entries.extend(
            (second > 0).then(|| Entry::Tick(Tick { end_us: second as u64 * 1_000_000, ..Tick::default() })),
        );
    }
    (Recording::from_entries(Header::default(), entries).unwrap(), ops)
}

fn changes(before: (Recording, f64), after: (Recording, f64)) -> Vec<CounterChange> {
    let threads = [&before.0, &after.0].map(Threads::new);
    let [first, second] = [(&threads[0], before.1), (&threads[1], after.1)].map(|(threads, ops)| {
        Span::new(threads, Vec::from_iter(Some(0..SECONDS)), Some(Work { ops, ..Work::default() }))
    });
    compare(&[first], &[second]).counters
}

#[test]
fn a_slower_run_of_the_same_work_changes_no_counter() {
    let usual = |_, done: f64| {
        vec![
            ("Handler_read_key", 14.0 * done),
            ("By_the_clock", 100.0),
            ("Innodb_pages_written", 300.0 + done),
        ]
    };
    let alarms = (0..200)
        .filter(|seed| !changes(run(*seed, 1000.0, usual), run(seed + 1000, 300.0, usual)).is_empty());
    assert!(alarms.count() <= 2);
}

#[test]
fn counters_that_grew_are_ranked_with_or_without_words_and_each_thing_once() {
    let load = |rows: f64, unknown: f64, sorted: f64| {
        move |_, done: f64| {
            let rows = rows * done;
            vec![
                ("Handler_read_rnd_next", rows),
                ("Same_rows", rows),
                ("Unknown", unknown * done),
                ("Sort_rows", sorted * done),
            ]
        }
    };
    let found = changes(run(1, 1000.0, load(12.0, 1.0, 100.0)), run(2, 700.0, load(4100.0, 30.0, 125.0)));
    let names = Vec::from_iter(
        found.iter().map(|it| (it.name.as_str(), it.words, it.before.round(), it.after.round())),
    );
    assert_eq!(
        names,
        [
            ("Handler_read_rnd_next", Some("rows read by full scans"), 12.0, 4100.0),
            ("Unknown", None, 1.0, 30.0),
            ("Sort_rows", Some("rows sorted"), 100.0, 125.0)
        ]
    );
}

#[test]
fn a_number_that_keeps_falling_is_a_level_and_one_reset_is_not() {
    let load = |level: f64| {
        move |second: usize, done: f64| {
            let swing = if second == 0 { level } else { [1.0, -1.0][second % 2] };
            vec![("Wanders", swing), ("Flushed", if second == 9 { -1000.0 } else { done })]
        }
    };
    let found = changes(run(1, 1000.0, load(10.0)), run(2, 1000.0, load(500.0)));
    assert_eq!(
        Vec::from_iter(found.iter().map(|it| (it.name.as_str(), it.is_level, it.after))),
        [("Wanders", true, 499.5)]
    );
}

#[test]
fn an_index_is_gone_only_where_both_sides_list_the_same_tables() {
    let with = |database: &str, names: Option<&[&str]>| {
        let index =
            |name: &&str| Index { table: database.into(), name: name.to_string(), columns: vec!["k".into()] };
        let catalog = Catalog {
            database: database.into(),
            indexes: names.map(|names| names.iter().map(index).collect()),
            ..Catalog::default()
        };
        Recording::from_entries(Header::default(), [Entry::Catalog(catalog)]).unwrap()
    };
    let changes = |after: Recording| {
        let before = with("shop", Some(&["a", "b"]));
        let threads = [&before, &after].map(Threads::new);
        let found = compare(&[Span::whole(&threads[0])], &[Span::whole(&threads[1])]).indexes;
        Vec::from_iter(found.into_iter().map(|it| (it.change, it.name)))
    };
    assert_eq!(
        changes(with("shop", Some(&["b", "c"]))),
        [(Presence::Gone, "a".into()), (Presence::New, "c".into())]
    );
    assert_eq!(changes(with("shop", None)), []);
    assert_eq!(changes(with("other", Some(&["c"]))), []);
}
