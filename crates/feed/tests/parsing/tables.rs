use crate::*;

#[test]
fn spreadsheets_of_any_country_give_the_same_figures() {
    for table in [
        "time,tps\n2,1200.5\n4,1300\n6,0\n",
        "\u{feff}Nightly run,\r\n\r\nElapsed (s),TPS\r\n2,\"1,200.5\"\r\n4,\"1,300\"\r\n,\r\n6,0\r\nAverage,833.5",
        "Throughput (tx/s);Time\n1.200,5;2\n1.300;4\n0;6\n",
        "time_ms\ttpm\n2000\t72 030\n4000\t78 000\n6000\t0\n",
        "timestamp,tps\n2024-05-31T23:59:58Z,1200.5\n2024-06-01T00:00:00Z,1300\n2024-06-01T00:00:02Z,0\n",
        "Time,tps\n5/31/2024 11:59:58 PM,1200.5\n6/1/2024 12:00:00 AM,1300\n6/1/2024 12:00:02 AM,0\n",
        "time,tps\n45356,1200.5\n45356.0000231481,1300\n45356.0000462963,0\n",
        "seconds,transactions\n0,2401\n2,2600\n4,0\n",
    ] {
        let run = run(table);
        assert_eq!(
            (rates(&run), run.seconds(), run.unit.as_str()),
            (vec![1200.5, 1300.0, 0.0], 6.0, "transactions"),
            "{table}"
        );
    }
}

#[test]
fn what_would_need_a_guess_is_refused_with_its_line() {
    for (table, message) in [
        ("time;tps\n1;1,200\n2;1,300\n", "line 2: \"1,200\" could have a decimal mark"),
        ("time,tps\n1,1200,5\n", "line 2: the row has more cells"),
        ("time,tps\n3,10\n2,10\n1,10\n", "line 3: the time is not later"),
        ("time,tps\n1,10\n2,fast\n", "line 3: \"fast\" is not a number"),
        ("time,tps before,tps after\n1,10,20\n", "line 1: two columns"),
    ] {
        let error = try_runs(&[table]).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn an_empty_cell_is_a_missing_report() {
    assert_eq!(rates(&run("time,tps\n1,10\n2,\n3,10\n")), [10.0, 10.0]);
}

#[test]
fn the_report_file_of_db_bench_holds_counts_and_drifts() {
    let run = run("secs_elapsed,interval_qps\n5,500\n10,550\n16,550\n21,0\n41,400\n46,500\n");
    assert_eq!(rates(&run), [100.0, 100.0, 100.0, 0.0, 20.0, 100.0]);
    assert_within(run.mean(), 2500.0 / 46.0, 1e-6);
}

#[test]
fn benchbase_results_are_labelled_with_their_start() {
    let run = run(
        "Time (seconds),Throughput (requests/second),Average Latency (millisecond),25th Percentile Latency (millisecond)\n\
                   0,100.250,4.000,1.000\n5,200.000,2.000,1.000\n",
    );
    assert_eq!(
        (rates(&run), run.end_s, run.windows[1].mean_latency_s),
        (vec![100.25, 200.0], 10.0, Some(0.002))
    );
}

#[test]
fn latency_is_read_with_its_unit_in_the_header_or_in_the_cell() {
    for table in [
        "time,tps,latency_ms\n1,5,6\n",
        "time;tps;avg latency\n1;5 tps;0,006 s\n",
        "time,tps,Latency (ms)\n1,5,6000us\n",
    ] {
        assert_within(run(table).windows[0].mean_latency_s.unwrap(), 0.006, 1e-9);
    }
    let mut import = Import::default();
    import.read("log", &b"time,tps,latency\n1,5,6\n"[..]).unwrap();
    assert!(import.finish().recording().notices[0].text.contains("no unit"));
}

#[test]
fn a_running_total_is_never_taken_for_counts() {
    let rows = "1,100\n2,200\n3,300\n4,350\n5,450\n";
    assert!(try_runs(&[&format!("time,ops\n{rows}")]).unwrap_err().contains("running total"));
    assert_eq!(rates(&run(&format!("time,cumulative ops\n{rows}"))), [100.0, 100.0, 50.0, 100.0]);
}

#[test]
fn errors_are_a_count_or_a_rate_as_their_name_says() {
    for (name, errors) in [("errors", 3.0), ("errors/s", 6.0)] {
        assert_eq!(run(&format!("time,tps,{name}\n2,5,3\n4,5,3\n")).windows[1].errors, Some(errors));
    }
}
