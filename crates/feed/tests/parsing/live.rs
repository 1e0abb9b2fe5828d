//! Output replayed with made-up arrival times.

use crate::*;
use hostprof_feed::{Event, Live};
use hostprof_recording::{Entry, Failure, Header, Recording};

fn replay(arrivals: impl IntoIterator<Item = (f64, String)>) -> Vec<Run> {
    runs_of(command_events("", arrivals, None))
}

pub fn command_events(
    command: &str,
    arrivals: impl IntoIterator<Item = (f64, String)>,
    failure: Option<Failure>,
) -> Vec<Event> {
    let mut arrivals = arrivals.into_iter().peekable();
    let started_us = arrivals.peek().map_or(0, |(at_s, _)| (at_s.floor().max(1.0) * 1e6) as i64 - 1_000_000);
    let mut live = Live::new(&Vec::from_iter(command.split(' ').map(String::from)), started_us);
    let (mut events, mut now_us) = (Vec::new(), 0);
    for (at_s, text) in arrivals {
        now_us = (at_s * 1e6) as i64;
        events.extend(live.push(0, text.as_bytes(), now_us));
    }
    events.extend(live.finish(failure, now_us));
    events
}

pub fn runs_of(events: Vec<Event>) -> Vec<Run> {
    let mut ids = Vec::new();
    let entries = events.into_iter().filter_map(|event| {
        let number = |id| ids.iter().rposition(|known| *known == id).unwrap() as u64;
        Some(match event {
            Event::Window(window) => {
                Entry::Window(hostprof_recording::FeedWindow { feed: number(window.feed), ..window })
            }
            Event::End(end) => Entry::FeedEnd(hostprof_recording::FeedEnd { feed: number(end.feed), ..end }),
            Event::Start { id, feed } => {
                ids.push(id);
                Entry::Feed(feed)
            }
            Event::Mark(_) | Event::Settings(_) => return None,
        })
    });
    Throughput::of(&Recording::from_entries(Header::default(), entries).unwrap()).runs
}

/// Twenty reports of a run that began at 100 s, each arriving as `arrival` says.
fn steady(arrival: impl Fn(f64) -> f64) -> Run {
    let mut chunks = Vec::<(f64, String)>::new();
    for second in 1..=20 {
        let (at_s, row) = (arrival(100.0 + f64::from(second)), sysbench_row(second, 500.0));
        match chunks.last_mut() {
            Some((last_s, chunk)) if *last_s >= at_s => chunk.push_str(&row),
            _ => chunks.push((at_s, row)),
        }
    }
    replay(chunks).remove(0)
}

#[test]
fn late_arrivals_move_no_window() {
    let delays: [fn(f64) -> f64; 4] = [
        |due_s| due_s + 0.002,
        |due_s| due_s.max(103.5),
        |due_s| if (108.0..112.7).contains(&due_s) { 112.7 } else { due_s },
        |due_s| (due_s / 3.0).ceil() * 3.0,
    ];
    for delay in delays {
        let run = steady(delay);
        assert_eq!(rates(&run), [500.0; 20]);
        assert_within(run.start_s, 100.0, 0.01);
    }
}

#[test]
fn jitter_bends_no_rate() {
    for seed in 0..50 {
        let run = steady(|due_s| due_s + 0.05 * fastrand::Rng::with_seed(seed * 1000 + due_s as u64).f64());
        run.windows.iter().for_each(|window| assert_within(window.rate(), 500.0, 1.0));
        assert_within(run.end_s, 120.0, 0.05);
    }
}

#[test]
fn a_remote_clock_that_runs_slow_is_followed() {
    let runs = replay((1..=3600).map(|second| (f64::from(second) * 1.0002, sysbench_row(second, 500.0))));
    assert_within(runs[0].end_s, 3600.72, 0.01);
}

#[test]
fn failover_is_timed_across_a_restart_loop() {
    let life = |start_s: f64| {
        let rows = (1..=5).map(move |second| (start_s + f64::from(second), sysbench_row(second, 500.0)));
        [(start_s, SYSBENCH_BANNER.to_owned())].into_iter().chain(rows)
    };
    let fatal = |at_s| {
        (
            at_s,
            "FATAL: mysql_stmt_execute() returned error 2013\nFATAL: `thread_run' function failed\n".into(),
        )
    };
    let refused = [(7.0, SYSBENCH_BANNER.to_owned()), fatal(7.01)];
    let [run] = replay(life(0.0).chain([fatal(5.4)]).chain(refused).chain(life(8.9))).try_into().unwrap();
    assert_within(run.outages[0].start_s, 5.4, 0.01);
    assert_within(run.outages[0].end_s, 8.9, 0.01);
}

#[test]
fn a_json_line_for_each_operation_is_gathered() {
    let runs = replay((1..=3000).map(|count| (f64::from(count) / 1000.0, "{\"ops\":1}\n".into())));
    assert!(runs[0].windows.len() < 40);
    assert_within(runs[0].mean(), 1000.0, 1.0);
}

#[test]
fn silence_is_explained_once() {
    let mut live = Live::new(&["taskset", "1", "/opt/pg/bin/pgbench", "-T", "60"].map(String::from), 0);
    assert_eq!(live.complaint(5_000_000, false), None);
    assert!(live.complaint(16_000_000, false).unwrap().contains("-P 1"));
    assert_eq!(live.complaint(60_000_000, true), None);
}

fn line_by_line(log: &str, start_s: f64) -> impl Iterator<Item = (f64, String)> {
    (1..)
        .zip(log.split_inclusive(['\n', '\r']))
        .map(move |(second, line)| (start_s + f64::from(second), line.into()))
}

#[test]
fn a_command_that_fails_fails_the_run_of_any_tool() {
    for log in unfinished_logs().into_iter().chain(["time,tps\n1,5\n2,5\n".into()]) {
        for failure in [None, Some(Failure::Exited(1))] {
            let runs = runs_of(command_events("./bench", line_by_line(&log, 0.0), failure.clone()));
            assert_eq!(Vec::from_iter(runs.into_iter().map(|run| run.failure)), [failure], "{log}");
        }
    }
}

#[test]
fn json_lines_that_fail_and_start_again_are_one_run_with_an_outage() {
    let log = String::from_iter((1..=5).map(|second| format!("{{\"ops\": 100, \"time\": {second}}}\n")));
    let life = |start_s, failure| command_events("./load", line_by_line(&log, start_s), failure);
    let two_commands = runs_of([life(0.0, Some(Failure::Exited(1))), life(9.0, None)].concat());
    let in_one_pipe = |last_words: &str| {
        replay(line_by_line(&log, 0.0).chain([(5.0, last_words.into())]).chain(line_by_line(&log, 9.0)))
    };
    for runs in [
        two_commands,
        in_one_pipe("{\"failed\": true}\n"),
        in_one_pipe("Traceback (most recent call last):\n"),
    ] {
        let [run] = runs.try_into().unwrap();
        assert_eq!((run.restarts, run.outages.len()), (1, 1));
        assert_within(run.outages[0].seconds(), 4.0, 0.01);
    }
}

#[test]
fn a_rate_that_only_the_command_line_shows_is_fixed() {
    let logs = unfinished_logs();
    for (command, log) in
        [("memtier_benchmark --rate-limiting=250", &logs[5]), ("valkey-benchmark --rps 250", &logs[6])]
    {
        let run = runs_of(command_events(command, line_by_line(log, 0.0), None)).remove(0);
        assert!(run.fixed_rate && run.labels["rate"] == "250", "{run:?}");
    }
}

#[test]
fn advice_on_reports_is_given_only_where_they_are_off() {
    let complaint = |command: &str, output: &str, failure| {
        let mut live = Live::new(&Vec::from_iter(command.split(' ').map(String::from)), 0);
        live.push(0, output.as_bytes(), 1);
        live.finish(failure, 2);
        live.complaint(2, true).unwrap()
    };
    for (said, cause) in [
        (complaint("sysbench cpu run", "", Some(Failure::Signalled(11))), "signal 11"),
        (complaint("sysbench cpu run", &format!("{SYSBENCH_BANNER}FATAL: no\n"), None), "fatal error"),
        (complaint("pgbench -P 30 -T 5", "pgbench (17.2)\n", None), "longer than one interval"),
        (complaint("go-tpc tpcc run", "[Current] PAYMENT - Count: 5, Sum(ms): 9\n", None), "go-tpc"),
        (complaint("true", "", None), "nothing was printed"),
    ] {
        assert!(
            said.contains(cause) && !said.contains("--report-interval") && !said.contains("-P 1"),
            "{said}"
        );
    }
}
