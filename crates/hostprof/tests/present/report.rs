use crate::made::{Desk, Made, assert_near, assert_says, noisy};

#[test]
fn the_mean_is_the_benchmarks_own_and_the_warm_up_is_named() {
    let mut rates = noisy(1, 1000.0, 120);
    rates[..20].iter_mut().zip(0..).for_each(|(rate, second)| *rate = 200.0 + 40.0 * f64::from(second));
    let desk = Desk::new();
    let report = desk.save("a", Made::of(&rates)).json("report a");
    assert_near(&report["duration_s"], 120.0, 0.0);
    assert_near(&report["throughput"]["mean"], rates.iter().sum::<f64>() / 120.0, 1e-6);
    assert_near(&report["throughput"]["windows"], 120.0, 0.0);
    assert_near(&report["throughput"]["warm_up_s"], 20.0, 2.0);
    assert_near(&report["throughput"]["steady_mean"], 1000.0, 10.0);
    assert_eq!(report["throughput"]["unit"], "transactions");
    assert_eq!(report["dips"], serde_json::json!([]));
    assert!(
        report["thread_seconds"].is_object() && report["waits"].is_array() && report["disks"].is_object()
    );
    assert_says(&desk.words("report a"), "warm-up 2");
    assert_near(&desk.json("report a --from 0s")["throughput"]["warm_up_s"], 0.0, 0.0);
}

#[test]
fn an_outage_is_placed_within_its_windows() {
    let mut rates = vec![1000.0; 60];
    rates[20..24].copy_from_slice(&[400.0, 0.0, 0.0, 800.0]);
    let desk = Desk::new();
    let dips = &desk.save("a", Made::of(&rates)).json("report a")["dips"];
    assert_eq!(dips.as_array().unwrap().len(), 1);
    for (key, expected) in
        [("start_s", 20.4), ("end_s", 23.2), ("outage_s", 2.8), ("depth", 1.0), ("recovery_s", 0.0)]
    {
        assert_near(&dips[0][key], expected, 1e-6);
    }
    assert_says(&desk.words("report a"), "20.4 s 2.8 s outage at once");
}

#[test]
fn repeating_dips_are_one_row() {
    let mut rates = noisy(2, 1000.0, 600);
    (45..600).step_by(60).for_each(|second| rates[second..second + 2].fill(300.0));
    let desk = Desk::new();
    assert_eq!(desk.save("a", Made::of(&rates)).json("report a")["dips"].as_array().unwrap().len(), 10);
    assert_says(&desk.words("report a"), "every 60 s 2 s 70% · 10 dips from 45 s to 585 s");
}

#[test]
fn marks_and_times_choose_a_range() {
    let rates = [[100.0; 30], [500.0; 30], [900.0; 30]].concat();
    let desk = Desk::new();
    desk.save("a", Made::of(&rates).mark("ready", 30).mark("failover", 60));
    for range in ["--from ready --to failover", "--from 30s --to 1m", "--from 30 --to -30s"] {
        let report = desk.json(&format!("report a {range}"));
        assert_near(&report["throughput"]["mean"], 500.0, 0.0);
        assert_near(&report["duration_s"], 30.0, 0.0);
    }
    assert_says(&desk.error("report a --from redy"), "no mark named `redy`; its marks are failover, ready");
    assert_says(&desk.error("report a --from 5m"), "it is 90 s long");
    assert_says(&desk.error("report a --from 50s --to 20s"), "nothing from 50 s to 20 s");
}

#[test]
fn several_runs_stay_apart() {
    let made = Made::default().run(&[("threads", "1")], &[100.0; 10]).run(&[("threads", "8")], &[700.0; 20]);
    let desk = Desk::new();
    let report = desk.save("a", made).json("report a");
    assert_near(&report["runs"][0]["mean"], 100.0, 0.0);
    assert_near(&report["throughput"]["mean"], 700.0, 0.0);
    assert_eq!(report["dips"], serde_json::json!([]));
    assert_near(&desk.json("report a --run 1")["throughput"]["mean"], 100.0, 0.0);
    assert_says(&desk.error("report a --run 3"), "it holds 2 runs");
}
