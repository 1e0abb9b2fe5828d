//! Logs of iostat, vmstat, sar and mpstat beside a benchmark's.

mod made;

use crate::*;
use hostprof_analyze::Cause;
use hostprof_analyze::results::{Diff, Gate, Report, Selection, Source};
use hostprof_feed::HostOptions;
use made::{HOST, Host, clock, no_stamp, time_of_day};

fn try_import(options: HostOptions, logs: &[&str]) -> Result<Source, String> {
    let mut import = Import::default();
    import.host = Some(options);
    logs.iter().try_for_each(|log| import.read("log", log.as_bytes())).map_err(|error| error.to_string())?;
    let recording = import.finish_with_host().map_err(|error| error.to_string())?.recording();
    Ok(Source { name: "run".into(), recording })
}

#[track_caller]
fn import(logs: &[&str]) -> Source {
    try_import(HostOptions::default(), logs).unwrap()
}

fn report(source: &Source) -> Report {
    Report::of(source, &Selection::default()).unwrap()
}

/// A figure's mean, and its amount for each transaction.
fn figure(report: &Report, key: &str) -> (Option<f64>, Option<f64>) {
    let found = report.host.iter().flat_map(|section| &section.figures).find(|figure| figure.key == key);
    found.map_or((None, None), |figure| (figure.value, figure.per_op))
}

fn notices(source: &Source) -> String {
    Vec::from_iter(source.recording.notices.iter().map(|notice| &*notice.text)).join("\n")
}

/// 40% of 4 CPUs and 16 kB for each of 1,000 transactions a second, which any slip in time would lower.
#[track_caller]
fn assert_costs(source: &Source) {
    let (report, said) = (report(source), notices(source));
    for (key, expected) in [("target.cpu", 1600.0), ("target.disk_written", 16.0)] {
        let found = figure(&report, key).1;
        assert!(found.is_some_and(|it| (it / expected - 1.0).abs() < 0.002), "{key} is {found:?}: {said}");
    }
}

#[test]
fn every_version_and_unit_of_iostat_gives_the_same_disk() {
    let twelve = HOST.iostat_12(1, no_stamp);
    let logs = [
        twelve.replace('.', ","),
        twelve.replace("16000.00", "15.625M").replace("60.00", "60.0%"),
        twelve.replace('\n', "\r\n"),
        twelve,
        HOST.iostat_10("kB", 1.0),
        HOST.iostat_10("MB", 1024.0),
        HOST.iostat_10("sec", 0.5),
        HOST.iostat_json(),
    ];
    for log in logs {
        let source = import(&[&HOST.sysbench(no_stamp), &log]);
        assert_costs(&source);
        assert!(notices(&source).contains("starts 10 s before the benchmark, where"), "{}", notices(&source));
        assert_eq!(Vec::from_iter(source.recording.devices.keys()), ["sdb"], "layers are never added");
        let report = report(&source);
        for (column, expected) in [
            ("r/s", 50.0),
            ("w/s", 1000.0),
            ("r_await", 0.5),
            ("w_await", 1.0),
            ("aqu-sz", 1.025),
            ("%util", 60.0),
        ] {
            assert_within(report.disks[0].columns[column] / expected, 1.0, 0.01);
        }
        assert!(!report.disks[0].columns.contains_key("d/s"));
        assert_eq!(figure(&report, "cpu.irq").0, None);
        assert_within(figure(&report, "cpu.busy").0.unwrap(), 40.0, 0.01);
    }
}

#[test]
fn the_times_of_any_locale_are_read_across_midnight() {
    let twelve_hours = |seconds| {
        let [hour, minute, second] = time_of_day(seconds);
        format!("{:02}:{minute:02}:{second:02} {}", (hour + 11) % 12 + 1, if hour < 12 { "AM" } else { "PM" })
    };
    let with_units = |[a, b, c]: [&'static str; 3]| {
        move |seconds| {
            let [hour, minute, second] = time_of_day(seconds);
            format!("{hour:02}{a}{minute:02}{b}{second:02}{c}")
        }
    };
    let times: [&dyn Fn(u32) -> String; 5] = [
        &clock,
        &twelve_hours,
        &with_units(["时", "分", "秒"]),
        &with_units(["시 ", "분 ", "초"]),
        &with_units([".", ".", ""]),
    ];
    let benchmark = HOST.sysbench(|seconds| format!("[{}] ", clock(seconds)));
    for time in times {
        for log in [HOST.sar(time), HOST.iostat_12(5, |seconds| format!("03/03/2019 {}\n", time(seconds)))] {
            let source = import(&[&benchmark, &log]);
            assert_costs(&source);
            assert!(
                notices(&source).ends_with("starts 10 s before the benchmark, by their clocks"),
                "{}",
                notices(&source)
            );
        }
    }
}

#[test]
fn clocks_in_other_zones_are_matched_and_those_of_other_times_are_refused() {
    // The logs begin at 23:59:30 in a zone that is two hours ahead of UTC.
    let pgbench = |lag_s: u32| {
        String::from_iter(
            (1..=60).map(|at| format!("progress: {}.000 s, 1000.0 tps\n", 1_551_650_380 + lag_s + at)),
        )
    };
    let source = import(&[&pgbench(0), &HOST.sar(clock)]);
    assert_costs(&source);
    assert!(notices(&source).contains("differ by 2 h"), "{}", notices(&source));
    let iso = HOST.iostat_12(1, |at| format!("2019-03-0{}T{}+0200\n", 3 + u32::from(at >= 30), clock(at)));
    assert_costs(&import(&[&pgbench(0), &iso]));
    let error = try_import(HostOptions::default(), &[&pgbench(600), &iso]).err().unwrap();
    assert!(error.contains("does not cover") && error.contains("--host-lead"), "{error}");
    assert_costs(
        &try_import(HostOptions { lead_s: Some(10.0), ..HostOptions::default() }, &[&pgbench(600), &iso])
            .unwrap(),
    );
}

#[test]
fn sadfs_three_formats_agree() {
    let stamp = |end_s| format!("2019-03-0{} {} UTC", 3 + u32::from(end_s >= 30), clock(end_s));
    let all = |row: &dyn Fn(made::Report) -> String| String::from_iter(HOST.reports(1).skip(1).map(row));
    let table = format!(
        "# hostname;interval;timestamp;CPU;%user;%system;%idle\n{}# hostname;interval;timestamp;DEV;tps;rkB/s;wkB/s\n{}",
        all(&|it| format!("db1;1;{};-1;{};{};{}\n", stamp(it.end_s), it.user, it.system, it.idle)),
        all(&|it| format!("db1;1;{};sdb;9;400;{}\n", stamp(it.end_s), it.writes * 16.0)),
    );
    let list = all(&|it| {
        let cells = [
            ("all\t%user", it.user),
            ("all\t%system", it.system),
            ("all\t%idle", it.idle),
            ("sdb\ttps", 9.0),
            ("sdb\twkB/s", it.writes * 16.0),
        ];
        String::from_iter(
            cells.map(|(name, value)| format!("db1\t1\t{}\t{name}\t{value}\n", stamp(it.end_s))),
        )
    });
    let json = r#"{"sysstat": {"hosts": [{"nodename": "db1", "statistics": ["#.to_owned()
        + &all(&|made::Report { end_s, user, system, idle, writes, .. }| {
            let (stamp, sectors) = (stamp(end_s), writes * 32.0);
            format!(
                "{{\"timestamp\": {{\"date\": \"{}\", \"time\": \"{}\", \"utc\": 1}},\n\"cpu-load\": [{{\"cpu\": \"all\", \
                 \"user\": {user}, \"system\": {system}, \"idle\": {idle}}}], \"disk\": [{{\"disk-device\": \"sdb\", \"wr_sec\": {sectors}}}]}},\n",
                &stamp[..10],
                clock(end_s)
            )
        });
    for log in [table, list, json] {
        let options = HostOptions { cpus: Some(4), ..HostOptions::default() };
        assert_costs(&try_import(options, &[&HOST.sysbench(no_stamp), &log]).unwrap());
    }
}

#[test]
fn each_figure_comes_from_the_best_log_and_the_rest_is_missing() {
    let (benchmark, vmstat) = (HOST.sysbench(no_stamp), HOST.vmstat(1));
    let source = import(&[&vmstat, &HOST.iostat_12(1, no_stamp), &HOST.mpstat(), &benchmark]);
    assert_costs(&source);
    let all = report(&source);
    for (key, expected) in
        [("cpu.irq", 5.0), ("cpu.busiest", 90.0), ("cpu.context_switches", 5000.0), ("memory.cached", 2000.0)]
    {
        assert_within(figure(&all, key).0.unwrap(), expected, 0.01);
    }
    assert!(
        !format!("{:?}", source.recording).replace("sdb1", "").contains("db1"),
        "the host's name is never stored"
    );

    let alone = report(&import(&[&benchmark, &vmstat]));
    assert_eq!(
        (figure(&alone, "target.cpu"), figure(&alone, "target.disk_reads")),
        ((None, None), (None, None))
    );
    assert_within(figure(&alone, "cpu.busy").0.unwrap(), 40.0, 0.01);
    assert_costs(
        &try_import(HostOptions { cpus: Some(4), ..HostOptions::default() }, &[&benchmark, &vmstat]).unwrap(),
    );
}

#[test]
fn an_interval_comes_from_the_rates_or_from_the_length() {
    let benchmark = HOST.sysbench(no_stamp);
    let by_length = import(&[&benchmark, &HOST.iostat_12(5, no_stamp)]);
    assert_costs(&by_length);
    assert!(notices(&by_length).contains("every 5 s, a guess"), "{}", notices(&by_length));

    // This log ends halfway, so its length would mislead.
    let mut random = fastrand::Rng::with_seed(1);
    let mut report = || {
        format!("Device r/s w/s wkB/s\nsdb {:.2} 1000.00 16000.00\n", f64::from(random.u32(100..999)) / 2.0)
    };
    let by_rates = import(&[&benchmark, &String::from_iter((0..16).map(|_| report()))]);
    let said = notices(&by_rates);
    assert!(
        said.contains("assumed to start with")
            && said.contains("every 2 s, as its")
            && said.contains("only 50%"),
        "{said}"
    );
    assert_within(figure(&self::report(&by_rates), "target.disk_written").1.unwrap(), 16.0, 0.01);
}

#[test]
fn a_log_with_no_pattern_follows_another_of_its_length() {
    let steady = Host { busy_percent: 0.0, ..HOST }.mpstat();
    let said = notices(&import(&[&HOST.sysbench(no_stamp), &steady, &HOST.iostat_12(1, no_stamp)]));
    assert!(said.contains("(mpstat) is taken to start 10 s before the benchmark"), "{said}");
}

#[test]
fn logs_that_only_agree_with_each_other_are_still_an_assumption() {
    let idle = Host { busy_percent: 0.0, ..HOST }.mpstat();
    let said = notices(&import(&[&HOST.sysbench(no_stamp), &idle, &idle]));
    assert!(said.contains("is assumed to start") && !said.contains("another host log"), "{said}");
}

#[test]
fn each_run_of_a_suite_is_found_in_the_log() {
    let slow = Host { tps: 500.0, ..HOST };
    let benchmark =
        format!("{SYSBENCH_BANNER}{}{SYSBENCH_BANNER}{}", slow.sysbench(no_stamp), HOST.sysbench(no_stamp));
    let source = import(&[&benchmark, &(slow.iostat_12(1, no_stamp) + &HOST.iostat_12(1, no_stamp))]);
    for (run, us) in [(1, 3200.0), (2, 1600.0)] {
        let report = Report::of(&source, &Selection { run: Some(run), ..Selection::default() }).unwrap();
        assert_within(figure(&report, "target.cpu").1.unwrap() / us, 1.0, 0.002);
    }
}

#[test]
fn a_diff_names_the_cause_and_a_dip_what_moved_in_it() {
    let source =
        |host: Host| [import(&[&host.sysbench(no_stamp), &host.iostat_12(1, no_stamp), &host.vmstat(1)])];
    for (after, cause) in [
        (Host { tps: 600.0, busy_percent: 24.0, w_await: 3.6, ..HOST }, Cause::Disk),
        (Host { tps: 700.0, busy_percent: 58.0, ..HOST }, Cause::Cpu),
    ] {
        let diff = Diff::of(&source(HOST), &source(after), &Selection::default(), Gate::default()).unwrap();
        assert_eq!(diff.explanation.unwrap().causes[0].cause, cause);
    }
    let [stalled] = source(Host { stall: (30, 34), ..HOST });
    let [dip] = report(&stalled).dips.try_into().unwrap();
    assert_eq!((dip.start_s, dip.causes[0].cause), (30.0, Cause::Disk));
}

#[test]
fn what_cannot_be_used_is_refused_for_its_own_cause() {
    let (benchmark, iostat) = (HOST.sysbench(no_stamp), HOST.iostat_12(1, no_stamp));
    let since_boot = &iostat[..iostat.find("sdb1").unwrap()];
    let with_device = HostOptions { devices: vec!["/dev/sdx".into()], ..HostOptions::default() };
    for (options, logs, cause) in [
        (HostOptions::default(), &[&*iostat][..], "measures the host"),
        (HostOptions::default(), &[&benchmark, since_boot], "since boot"),
        (HostOptions::default(), &[&benchmark, &iostat, &HOST.mpstat().replace("db1", "db2")], "two hosts"),
        (with_device, &[&benchmark, &iostat], "dm-0, sda, sdb, sdb1"),
        (
            HostOptions { interval_s: Some(600.0), ..HostOptions::default() },
            &[&benchmark, &iostat],
            "shorter",
        ),
    ] {
        let error = try_import(options, logs).err().unwrap();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn damaged_host_logs_give_an_error_or_a_sound_recording() {
    const JUNK: [&str; 11] =
        ["0", "99999999999999", "-", "nan", "é", "\n", ":", "{", "]", "\"", " 1700000000 "];
    let short = |log: String| String::from_iter(log.split_inclusive('\n').take(60));
    let logs = [
        HOST.iostat_12(1, |at| clock(at) + "\n"),
        HOST.iostat_json(),
        HOST.vmstat(5),
        HOST.sar(clock),
        HOST.mpstat(),
    ]
    .map(short);
    let (benchmark, mut random) =
        (String::from_iter((1..9).map(|at| sysbench_row(at, 5.0))), fastrand::Rng::with_seed(4));
    for _ in 0..200 {
        let mut log = random.choice(&logs).unwrap().clone();
        for _ in 0..random.usize(1..12) {
            let start = random.usize(..log.len());
            let end = (start + random.usize(..4)).min(log.len());
            if log.get(start..end).is_some() {
                log.replace_range(start..end, JUNK[random.usize(..JUNK.len())]);
            }
        }
        if let Ok(Source { recording, .. }) = try_import(HostOptions::default(), &[&benchmark, &log]) {
            assert!(recording.tick_ends_us.last().is_none_or(|end_us| *end_us <= 8_000_000), "{log}");
        }
    }
}
