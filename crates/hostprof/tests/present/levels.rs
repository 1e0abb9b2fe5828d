//! The level, the stalls and the warm-up are findings of their own.

use crate::made::{Desk, Made, assert_near, assert_says, noisy};
use serde_json::Value;

/// Two minutes around 1,000 tps, times `shape` of each second.
fn shaped(seed: u64, shape: impl Fn(f64) -> f64) -> Made {
    let rates = noisy(seed, 1000.0, 120).into_iter().zip(0..);
    Made::of(&Vec::from_iter(rates.map(|(rate, second)| rate * shape(f64::from(second)))))
}

fn against_steady(shape: impl Fn(f64) -> f64) -> Value {
    Desk::new().save("a", shaped(2, |_| 1.0)).save("b", shaped(2, shape)).gated("a b")
}

fn dead(during: std::ops::Range<f64>) -> impl Fn(f64) -> f64 {
    move |second| if during.contains(&second) { 0.0 } else { 1.0 }
}

#[track_caller]
fn assert_within(comparison: &Value, low: f64, high: f64) {
    let interval = &comparison["interval"];
    assert!(interval[0].as_f64() > Some(low) && interval[1].as_f64() < Some(high), "{comparison}");
}

#[test]
fn a_cliff_is_a_change_of_level() {
    let desk = Desk::with_data("logs", &["steady.log", "cliff.log"]);
    let diff = desk.gated("steady.log cliff.log");
    assert_eq!([&diff["verdict"], &diff["regression"]["ground"]], ["slower", "mean"]);
    assert_within(&diff["throughput"], -0.36, -0.34);
    assert!(diff["stalls"].is_null());
    let change = &diff["after"]["runs"][0]["throughput"]["level_changes"][0];
    for (key, expected, tolerance) in [("start_s", 30.0, 0.0), ("from", 1000.0, 10.0), ("to", 300.0, 5.0)] {
        assert_near(&change[key], expected, tolerance);
    }
    assert_says(&desk.words("diff steady.log cliff.log"), "After falls from 1,00");
    assert_says(&desk.words("report cliff.log"), "tps at 30 s");
}

#[test]
fn decays_and_late_cliffs_fail_the_gate() {
    let decay = against_steady(|second| 1.0 - second / 240.0);
    assert_within(&decay["level"], -0.29, -0.2);
    let late_cliff = against_steady(|second| if second < 108.0 { 1.0 } else { 0.3 });
    assert_eq!(late_cliff["regression"]["ground"], "ending");
    let fast_start = against_steady(|second| 0.6 + 0.5 * (-second / 30.0).exp());
    for diff in [decay, late_cliff, fast_start] {
        assert!(
            diff["verdict"] == "slower" && diff["regression"]["failed"] == true,
            "{}",
            diff["regression"]
        );
        assert!(diff["stalls"].is_null(), "{}", diff["after"]);
    }
}

#[test]
fn an_outage_hides_no_steady_loss_and_has_one_length() {
    let sides = ["mariadb-outage.before.json.gz", "mariadb-outage.after.json.gz"];
    let (desk, sides) = (Desk::with_data("recordings", &sides), sides.join(" "));
    let diff = desk.gated(&sides);
    assert_eq!(
        [&diff["verdict"], &diff["level"]["verdict"], &diff["stalls"]["verdict"]],
        ["slower", "slower", "worse"]
    );
    assert_eq!(diff["regression"]["failed"], true);
    assert_near(&diff["level"]["change"], -0.11, 0.02);
    assert_near(&diff["stalls"]["after"], 0.1, 0.01);
    let dip = &diff["after"]["runs"][0]["dips"][0];
    assert_near(&dip["outage_s"], 3.0, 0.05);
    assert_eq!(dip["outage_s"], diff["steadiness"]["after"]["dead_s"]);
    assert_eq!(diff["dip_causes"]["after"][0]["cause"], dip["causes"][0]["cause"]);
    assert!(diff["level_causes"][0]["cause"].is_string());
    let text = desk.words(&format!("diff {sides}"));
    assert_says(&text, "dead seconds 0 → 3 ");
    assert!(!text.contains("may be chance"), "{text}");
}

#[test]
fn stalls_past_the_limit_fail_the_gate_and_a_blip_does_not() {
    let outage = against_steady(dead(50.0..60.0));
    assert_eq!(
        [&outage["verdict"], &outage["level"]["verdict"], &outage["regression"]["ground"]],
        ["slower", "same", "stalls"]
    );
    assert_near(&outage["stalls"]["after"], 10.0 / 120.0, 0.005);
    assert_eq!(against_steady(|second| dead(10.0..11.0)(second % 12.0))["regression"]["ground"], "stalls");
    assert_eq!(against_steady(dead(50.0..52.0))["regression"]["failed"], false);

    let mut short = noisy(2, 1000.0, 12);
    short[6] = 0.0;
    let diff =
        Desk::new().save("a", Made::of(&noisy(1, 1000.0, 12))).save("b", Made::of(&short)).gated("a b");
    assert_eq!(diff["regression"]["ground"], "blip");
}

#[test]
fn an_outage_in_one_of_several_runs_hides_no_steady_loss() {
    let desk = Desk::new();
    for (seed, name) in (0..).zip(["a", "b", "c"]) {
        desk.save(name, shaped(seed, |_| 1.0));
    }
    desk.save("x", shaped(3, |_| 0.9))
        .save("y", shaped(4, |_| 0.9))
        .save("z", shaped(5, |at| 0.9 * dead(30.0..70.0)(at)));
    let diff = desk.gated("--before a b c --after x y z");
    assert_eq!([&diff["verdict"], &diff["regression"]["ground"]], ["slower", "level"]);
    assert_within(&diff["level"], -0.13, -0.07);
}

#[test]
fn at_a_fixed_rate_a_spike_hides_no_steady_rise_and_a_cliff_counts() {
    let limited = |seed, latency: fn(i64) -> f64| {
        let made = shaped(seed, |_| 1.0).with_feeds(|feed| feed.fixed_rate = true);
        made.with_windows(|window| {
            window.mean_latency_us = Some(latency(window.start_us / 1_000_000) * window.ops)
        })
    };
    let desk = Desk::new();
    desk.save("a", limited(1, |_| 1.0));
    desk.save("spike", limited(2, |second| if second == 70 { 200.0 } else { 1.0 }));
    desk.save("both", limited(3, |second| if second == 70 { 200.0 } else { 1.3 }));
    desk.save("cliff", limited(4, |second| if second < 60 { 1.0 } else { 3.0 }));
    assert_eq!(desk.gated("a spike")["regression"]["failed"], false);
    for (after, change) in [("both", 0.3), ("cliff", 1.0)] {
        let diff = desk.gated(&format!("a {after}"));
        assert!(diff["verdict"] == "slower" && diff["regression"]["failed"] == true, "{after}");
        assert_within(&diff["latency"][0], change - 0.1, change + 0.1);
    }
}

#[test]
fn a_slow_start_is_cut_by_a_fifth_at_most_and_is_a_finding() {
    let desk = Desk::with_data("logs", &["steady.log", "slow-start.log"]);
    let diff = desk.gated("steady.log slow-start.log");
    assert_eq!([&diff["verdict"], &diff["warm_up"]["slower"]], ["slower", "after"]);
    assert_eq!(diff["regression"]["failed"], true);
    assert_near(&diff["warm_up"]["settles_s"]["after"], 28.0, 0.0);
    assert_near(&diff["benchmark_mean"]["after"], 672.0, 2.0);
    for side in ["before", "after"] {
        assert_near(&diff[side]["runs"][0]["throughput"]["warm_up_s"], 12.0, 0.0);
    }
    let text = desk.words("diff steady.log slow-start.log");
    assert_says(&text, "After warms up much more slowly: it takes 28 s");
    assert_says(&text, "tool's mean 1,000 → 672 tps");
    let table = desk.json("table steady.log slow-start.log");
    assert_eq!([0, 1].map(|cell| &table["cells"][cell]["warm_up_s"]), [12.0; 2]);
    assert_eq!(table["cells"][1]["slow_warm_up_s"], 28.0);
    assert_near(&desk.json("report slow-start.log")["throughput"]["warm_up_s"], 12.0, 0.0);
}

#[test]
fn a_short_ramp_passes_and_no_cut_hides_the_other_sides_outage() {
    let ramp = |second: f64| (0.2 + second / 6.0).min(1.0);
    let diff = against_steady(ramp);
    assert_eq!(diff["verdict"], "same");
    assert_eq!(diff["regression"]["failed"], false);
    let [before, after] = ["before", "after"].map(|side| &diff[side]["runs"][0]["throughput"]["warm_up_s"]);
    assert!(before == after && before.as_f64() >= Some(4.0));

    let slow_ramp = shaped(1, |second| (0.8 + second / 100.0).min(1.0));
    let diff = Desk::new().save("a", slow_ramp).save("b", shaped(2, dead(5.0..17.0))).gated("a b");
    assert_near(&diff["after"]["runs"][0]["dips"][0]["outage_s"], 12.0, 0.2);
    assert_eq!(diff["regression"]["failed"], true);
}

#[test]
fn a_gate_tighter_than_the_margin_never_fails_a_run_called_the_same() {
    let desk = Desk::new();
    desk.save("a", Made::of(&[1000.0; 60])).save("b", Made::of(&[980.0; 60]));
    let output = desk.run("diff a b --fail-on-regression 1% --spread 0% --format json");
    let diff: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        (output.status.code(), &diff["verdict"], &diff["throughput"]["verdict"]),
        (Some(1), &"slower".into(), &"slower".into())
    );
}

#[test]
fn stray_dips_hide_no_beat() {
    let report =
        Desk::with_data("logs", &["beat-with-stray-dips.log.gz"]).json("report beat-with-stray-dips.log.gz");
    assert_near(&report["dip_groups"][0]["every_s"], 60.0, 0.01);
    assert_eq!(
        (report["dip_groups"][0]["count"].as_u64(), report["dips"].as_array().unwrap().len()),
        (Some(10), 12)
    );
}

#[test]
fn a_slow_climb_has_recovered_only_near_its_old_level() {
    let report = Desk::with_data("logs", &["slow-recovery.log.gz"]).json("report slow-recovery.log.gz");
    let [dip] = &report["dips"].as_array().unwrap()[..] else { panic!("{}", report["dips"]) };
    let [start_s, end_s, recovery_s] =
        ["start_s", "end_s", "recovery_s"].map(|key| dip[key].as_f64().unwrap());
    // It climbs by 1.5 tps a second from 400, and is within a tenth of 1,000 after 333 s.
    assert!((310.0..=400.0).contains(&(end_s + recovery_s - start_s)), "{dip}");
    assert_near(&dip["usual"], 1000.0, 15.0);
    assert_eq!(report["throughput"]["level_changes"], serde_json::json!([]));
}
