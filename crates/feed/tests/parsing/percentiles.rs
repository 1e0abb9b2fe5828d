//! Percentiles from a log to the verdict.

use crate::*;
use hostprof_analyze::results::{
    Diff, Gate, Ground, Outcome, PercentileSource, Report, Reservation, Selection, Source, Verdict,
};

fn source(logs: &[String]) -> Source {
    let mut import = Import::default();
    logs.iter().for_each(|log| import.read("log", log.as_bytes()).unwrap());
    Source { name: "log".into(), recording: import.finish().recording() }
}

fn outcome(before: &str, after: &str) -> Outcome {
    let gate = Gate { threshold: Some(0.05), ..Gate::default() };
    let [before, after] = [before, after].map(|log| [source(&[log.into()])]);
    Diff::of(&before, &after, &Selection::default(), gate).unwrap().outcome
}

/// A pgbench log of 30 s at 200 tps. `us` gives the latency of each transaction, and `lag` is empty
/// where there is no fixed rate.
fn transactions(lag: &str, mut us: impl FnMut(u64) -> u64) -> String {
    let row =
        |n: u64| format!("0 {} {} 0 {} {}{lag}\n", n + 1, us(n), 1_700_000_000 + n / 200, n % 200 * 5000);
    (0..6000).map(row).collect()
}

#[test]
fn at_a_fixed_rate_a_longer_tail_is_a_regression_whatever_the_mean() {
    let with_tail = |lag, usual: u64, slow: u64| {
        transactions(lag, |n| if n % 50 == 7 { slow } else { usual } + n * 7919 % 40)
    };
    let before = with_tail(" 50", 1000, 2000);
    let same_mean = outcome(&before, &with_tail(" 50", 918, 6000));
    assert_eq!(same_mean.latency[0].comparison.verdict, Verdict::Same);
    assert_eq!((same_mean.verdict, same_mean.regression.unwrap().ground), (Verdict::Slower, Ground::Tail));
    assert_within(same_mean.tail.unwrap().comparison.after / 0.006_02, 1.0, 0.016);

    let better_mean = outcome(&before, &with_tail(" 50", 600, 6000));
    assert_eq!(better_mean.reservation, Some(Reservation::LongerTail));
    assert!(better_mean.regression.unwrap().failed);
    assert_eq!(outcome(&with_tail(" 50", 918, 6000), &before).verdict, Verdict::Faster);
    assert_eq!(outcome(&before, &before).verdict, Verdict::Same);

    let closed_loop = outcome(&with_tail("", 1000, 2000), &with_tail("", 918, 6000));
    assert_eq!(closed_loop.verdict, Verdict::Same);
    assert!(closed_loop.percentiles.iter().any(|it| it.is_tail && it.comparison.verdict == Verdict::Slower));
}

#[test]
fn like_tails_are_seldom_called_different() {
    let mut random = fastrand::Rng::with_seed(5);
    // Latencies with a heavy tail, whose level wanders from one second to the next.
    let mut log = || {
        let mut level = 1.0;
        transactions(" 50", |n| {
            if n % 200 == 0 {
                level = 0.5 * level + 0.5 * (0.7 + 0.6 * random.f64());
            }
            (level * 500.0 * (1.0 - random.f64()).powf(-0.4)) as u64
        })
    };
    let alarms =
        (0..20).filter(|_| outcome(&log(), &log()).tail.unwrap().comparison.verdict.differs()).count();
    assert!(alarms <= 1, "{alarms} in 20");
}

#[test]
fn the_percentile_of_two_generators_is_not_the_mean_of_theirs() {
    let logs = [1000, 9000].map(|us| transactions("", |_| us));
    let report = Report::of(&source(&logs), &Selection::default()).unwrap();
    let percentiles = report.throughput.unwrap().percentiles;
    let p99 = percentiles.iter().find(|it| it.name.percentile == 99.0).unwrap();
    assert_eq!(p99.name.source, PercentileSource::Histogram);
    assert_within(p99.seconds / 0.009, 1.0, 0.016);
}

#[test]
fn the_worst_kind_of_operation_is_judged() {
    let log = |update_us: u32| {
        let status = |second: u32| {
            let kinds = format!(
                "[READ: Count=900, Avg=500, 99={}] [UPDATE: Count=100, Avg=500, 99={}]",
                900 + second % 3,
                update_us + second % 5
            );
            ycsb_status(second as _, (second * 1000) as _, if second == 0 { "" } else { &kinds })
        };
        "Command line: -db x -t -target 1000\n".to_owned() + &String::from_iter((0..20).map(status))
    };
    let found = outcome(&log(2000), &log(4000));
    let tail = found.tail.unwrap().name;
    assert_eq!((tail.operation.as_deref(), tail.source), (Some("UPDATE"), PercentileSource::MeanOfWindows));
    assert_eq!(found.verdict, Verdict::Slower);
}
