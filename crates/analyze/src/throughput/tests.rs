use super::*;
use hostprof_recording::{Feed, FeedEnd, FeedTotals, FeedWindow};

fn us(seconds: f64) -> i64 {
    (seconds * 1e6) as i64
}

/// Adds a feed with one-second windows. A negative count is a report that went missing.
fn add_feed(recording: &mut Recording, start_s: f64, counts: &[f64]) -> usize {
    let feed = recording.feeds.len() as u64;
    recording.feeds.push(Feed {
        tool: "sysbench".into(),
        unit: "transactions".into(),
        source: feed,
        start_us: us(start_s),
        ..Feed::default()
    });
    for (index, ops) in counts.iter().enumerate().filter(|(_, ops)| **ops >= 0.0) {
        let start_us = us(start_s + index as f64);
        let window =
            FeedWindow { feed, start_us, end_us: start_us + us(1.0), ops: *ops, ..Default::default() };
        recording.windows.push(FeedWindow { clients: Some(4), ..window });
    }
    feed as usize
}

fn fail(recording: &mut Recording, feed: usize, at_s: f64) {
    let failure = Some(Failure::FatalError);
    recording.feed_ends.push(FeedEnd { feed: feed as u64, at_us: us(at_s), failure, ..FeedEnd::default() });
}

fn assert_near(actual: f64, expected: f64) {
    assert!((actual - expected).abs() < 1e-3, "{actual} is not {expected}");
}

#[test]
fn generators_out_of_phase_add_up() {
    let mut recording = Recording::default();
    add_feed(&mut recording, 0.0, &[100.0; 10]);
    add_feed(&mut recording, 0.4, &[50.0; 10]);
    let [run] = &Throughput::of(&recording).runs[..] else { panic!("not one run") };
    assert_eq!(run.generators, 2);
    for window in run.windows.iter() {
        assert_near(window.rate(), 150.0);
        assert_near(window.clients.unwrap(), 8.0);
    }
}

#[test]
fn adding_generators_neither_makes_nor_loses_work() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..200 {
        let mut recording = Recording::default();
        for _ in 0..random.usize(1..5) {
            let counts: Vec<_> = (0..random.usize(5..20)).map(|_| random.f64() * 100.0).collect();
            add_feed(&mut recording, f64::from(random.u8(0..16)) / 4.0, &counts);
        }
        let runs = Throughput::of(&recording).runs;
        let windows = || runs.iter().flat_map(|run| run.windows.iter());
        for run in &runs {
            let within = |w: &FeedWindow| w.end_us.min(us(run.end_s)) - w.start_us.max(us(run.start_s));
            let reported = recording.windows.iter().map(|w| w.ops * within(&w).max(0) as f64 / 1e6);
            assert_near(run.windows.iter().map(|w| w.ops).sum(), reported.sum());
        }
        assert!(windows().zip(windows().skip(1)).all(|(a, b)| a.end_s <= b.start_s));
    }
}

#[test]
fn generators_that_come_and_go_one_by_one_make_no_dip() {
    for apart_s in [0.02, 0.6] {
        let mut recording = Recording::default();
        for generator in 0..30 {
            add_feed(&mut recording, apart_s * f64::from(generator), &[100.0; 40]);
        }
        let [run] = &Throughput::of(&recording).runs[..] else { panic!("not one run") };
        run.windows.iter().for_each(|window| assert_near(window.rate(), 3000.0));
        assert!(run.seconds() >= 39.0 - 29.0 * apart_s && run.staggered_s > 0.0, "{run:?}");
    }
}

#[test]
fn a_generator_that_fails_or_runs_for_a_part_of_the_time_shortens_no_run() {
    let mut recording = Recording::default();
    add_feed(&mut recording, 0.0, &[100.0; 20]);
    add_feed(&mut recording, 8.0, &[100.0; 4]);
    let failing = add_feed(&mut recording, 0.0, &[100.0; 19]);
    fail(&mut recording, failing, 19.0);
    let run = &Throughput::of(&recording).runs[0];
    assert_eq!((run.seconds(), run.windows[19].rate()), (20.0, 100.0));
}

#[test]
fn a_failed_start_is_retried_only_by_the_same_test() {
    let mut recording = Recording::default();
    for (start_s, threads, counts) in
        [(0.0, "8", &[][..]), (1.0, "8", &[5.0]), (3.0, "64", &[]), (4.0, "9", &[5.0])]
    {
        let feed = add_feed(&mut recording, start_s, counts);
        recording.feeds[feed].labels.insert("threads".into(), threads.into());
        if counts.is_empty() {
            fail(&mut recording, feed, start_s);
        }
    }
    let failed = Throughput::of(&recording).failed_starts;
    assert_eq!(Vec::from_iter(failed.iter().map(|start| start.retried)), [true, false]);
}

#[test]
fn a_missing_report_of_one_generator_is_no_dip() {
    let mut recording = Recording::default();
    add_feed(&mut recording, 0.0, &[100.0; 6]);
    add_feed(&mut recording, 0.0, &[50.0, 50.0, -1.0, 50.0, 50.0, 50.0]);
    let run = &Throughput::of(&recording).runs[0];
    assert_eq!(Vec::from_iter(run.windows.iter().map(Window::rate)), [150.0; 5]);
}

#[test]
fn server_counts_and_unlike_units_are_not_added() {
    let mut recording = Recording::default();
    add_feed(&mut recording, 2.0, &[100.0; 6]);
    let poller = add_feed(&mut recording, 0.0, &[100.0; 20]);
    recording.feeds[poller].side = Side::Server;
    let other = add_feed(&mut recording, 3.0, &[7.0; 3]);
    recording.feeds[other].unit = "requests".into();
    let throughput = Throughput::of(&recording);
    assert_eq!((throughput.runs.len(), throughput.beside.len(), throughput.warnings.len()), (1, 2, 1));
    assert_near(throughput.runs[0].mean(), 100.0);
}

#[test]
fn runs_in_a_row_stay_apart_and_the_pause_is_no_outage() {
    let mut recording = Recording::default();
    add_feed(&mut recording, 0.0, &[100.0; 5]);
    add_feed(&mut recording, 8.0, &[200.0; 5]);
    let runs = Throughput::of(&recording).runs;
    assert_eq!(
        Vec::from_iter(runs.iter().map(|run| (run.mean(), run.outages.len()))),
        [(100.0, 0), (200.0, 0)]
    );
}

#[test]
fn an_outage_spans_a_restart_loop() {
    let mut recording = Recording::default();
    let first = add_feed(&mut recording, 0.0, &[100.0; 5]);
    fail(&mut recording, first, 5.6);
    let refused = add_feed(&mut recording, 7.0, &[]);
    fail(&mut recording, refused, 7.0);
    add_feed(&mut recording, 9.1, &[100.0; 5]);
    let [run] = &Throughput::of(&recording).runs[..] else { panic!("not one run") };
    assert_near(run.outages[0].start_s, 5.6);
    assert_near(run.outages[0].end_s, 9.1);
}

#[test]
fn an_outage_is_placed_within_its_edge_windows() {
    let mut recording = Recording::default();
    add_feed(&mut recording, 0.0, &[0.0, 100.0, 100.0, 30.0, 0.0, 70.0, 100.0]);
    let [outage] = Throughput::of(&recording).runs[0].outages[..] else { panic!("not one outage") };
    assert_near(outage.start_s, 3.3);
    assert_near(outage.end_s, 5.3);
}

#[test]
fn a_test_without_transactions_counts_in_queries() {
    let mut recording = Recording::default();
    add_feed(&mut recording, 0.0, &[0.0; 3]);
    let windows = std::mem::take(&mut recording.windows);
    recording.windows.extend(windows.iter().map(|window| FeedWindow { queries: Some(33_367.48), ..window }));
    let run = &Throughput::of(&recording).runs[0];
    assert_eq!((run.unit.as_str(), run.outages.len()), ("queries", 0));
    assert_near(run.mean(), 33_367.48);
}

#[test]
fn a_summary_is_one_window() {
    let mut recording = Recording::default();
    add_feed(&mut recording, 0.0, &[]);
    let totals = Some(FeedTotals { ops: 600.0, seconds: 60.0, ..FeedTotals::default() });
    recording.feed_ends.push(FeedEnd { at_us: us(60.0), totals, ..FeedEnd::default() });
    let run = &Throughput::of(&recording).runs[0];
    assert_eq!((run.summary_only, run.windows.len(), run.mean()), (true, 1, 10.0));
}

#[test]
fn work_is_that_of_the_covered_ticks() {
    let mut recording = Recording::default();
    recording.tick_ends_us.extend((1..=6).map(|second| second * 1_000_000));
    add_feed(&mut recording, 0.5, &[100.0, 200.0, 300.0, 400.0]);
    let run = &Throughput::of(&recording).runs[0];
    let ticks = run.covered_ticks(&recording, 0.0, f64::MAX);
    assert_eq!(Vec::from_iter(ticks.iter().cloned().flatten()), [1, 2, 3]);
    assert_near(run.work(&recording, &ticks).unwrap().ops, 750.0);
    let rates = recording.ticks().map(|tick| Some(run.in_tick(&recording, tick)?.rate()));
    assert_eq!(Vec::from_iter(rates), [None, Some(150.0), Some(250.0), Some(350.0), None, None]);
}
