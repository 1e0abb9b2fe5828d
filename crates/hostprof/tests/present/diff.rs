use crate::made::{Desk, Made, assert_near, assert_says, noisy};

fn pair(before: Made, after: Made) -> Desk {
    let desk = Desk::new();
    desk.save("a", before).save("b", after);
    desk
}

fn steady(seed: u64, mean: f64) -> Made {
    Made::of(&noisy(seed, mean, 120))
}

#[test]
fn verdicts_follow_the_interval() {
    for (mean, verdict) in [(700.0, "slower"), (1300.0, "faster"), (1000.0, "same"), (1028.0, "inconclusive")]
    {
        let rates = noisy(1, 1000.0, 120);
        let scaled: Vec<f64> = rates.iter().rev().map(|rate| rate * mean / 1000.0).collect();
        let diff = pair(Made::of(&rates), Made::of(&scaled)).json("diff a b");
        let (throughput, change) = (&diff["throughput"], mean / 1000.0 - 1.0);
        assert_eq!((&diff["verdict"], &throughput["basis"]), (&verdict.into(), &"within-run".into()));
        assert_near(&throughput["change"], change, 1e-9);
        assert!(
            throughput["interval"][0].as_f64() < Some(change)
                && throughput["interval"][1].as_f64() > Some(change)
        );
        assert!(diff["causes"].is_array() && diff["settings"].is_array() && diff["warnings"].is_array());
    }
}

#[test]
fn each_of_several_runs_is_one_observation() {
    let desk = Desk::new();
    for (seed, (name, mean)) in
        (0..).zip([("a", 1000.0), ("b", 880.0), ("c", 1100.0), ("x", 900.0), ("y", 1020.0), ("z", 860.0)])
    {
        desk.save(name, steady(seed, mean));
    }
    assert_says(&desk.words("diff a x"), "these runs differed");
    let diff = desk.json("diff --before a b c --after x y z --fail-on-regression 5%");
    assert_eq!(
        (&diff["verdict"], &diff["throughput"]["basis"]),
        (&"inconclusive".into(), &"between-runs".into())
    );
    assert_says(&desk.error("diff --before a ./a --after x"), "given twice");
    assert_says(&desk.error("diff a b c"), "--before FILE... --after FILE...");
}

#[test]
fn one_noisy_pair_does_not_trip_the_gate() {
    let status = |mean, options: &str| {
        pair(steady(1, 1000.0), steady(2, mean))
            .run(&format!("diff a b --fail-on-regression 5%{options}"))
            .status
            .code()
    };
    assert_eq!(
        [status(900.0, ""), status(900.0, " --spread 2%"), status(700.0, ""), status(1500.0, "")],
        [0, 1, 1, 0].map(Some)
    );

    let desk = Desk::new();
    for (seed, name) in (0..).zip(["a", "b", "c", "x", "y", "z"]) {
        desk.save(name, steady(seed, if seed < 3 { 1000.0 } else { 900.0 }));
    }
    assert_eq!(desk.run("diff --before a b c --after x y z --fail-on-regression 5%").status.code(), Some(1));
}

#[test]
fn a_higher_mean_with_dead_seconds_is_not_simply_faster() {
    let mut rates = noisy(2, 1500.0, 1000);
    (50..1000).step_by(100).for_each(|second| rates[second..second + 10].fill(0.0));
    let desk = pair(Made::of(&noisy(1, 1000.0, 1000)), Made::of(&rates));
    let diff = desk.json("diff a b");
    let verdicts = [&diff["verdict"], &diff["throughput"]["verdict"], &diff["steadiness"]["verdict"]];
    assert_eq!(verdicts, ["inconclusive", "faster", "worse"]);
    assert_says(&desk.words("diff a b"), "dead seconds 0 → 100");
}

#[test]
fn a_fixed_rate_is_judged_by_latency() {
    let limited = |seed, latency_us: f64| {
        let made = steady(seed, 1000.0).with_feeds(|feed| feed.fixed_rate = true);
        made.with_windows(|window| window.mean_latency_us = Some(latency_us * window.ops / 1000.0))
    };
    let desk = pair(limited(1, 500.0), limited(2, 1500.0));
    let diff = desk.json("diff a b");
    assert_eq!([&diff["verdict"], &diff["judged_by"]], ["slower", "latency"]);
    assert_near(&diff["latency"][0]["change"], 2.0, 0.05);
    assert_eq!(desk.run("diff a b --fail-on-regression 5%").status.code(), Some(1));
}

#[test]
fn a_fixed_rate_with_no_latency_is_not_the_same() {
    let limited = |seed| steady(seed, 1000.0).with_feeds(|feed| feed.fixed_rate = true);
    let diff = pair(limited(1), limited(2)).json("diff a b");
    assert_eq!([&diff["verdict"], &diff["reservation"]], ["inconclusive", "no_latency"]);
}

#[test]
fn errors_have_a_verdict_of_their_own() {
    let failing = |mean, errors| steady(1, mean).with_windows(|window| window.errors = Some(errors));
    let diff = pair(failing(1000.0, 0.0), failing(1500.0, 300.0)).json("diff a b");
    assert_eq!([&diff["verdict"], &diff["errors"]["verdict"]], ["inconclusive", "worse"]);
}

#[test]
fn unlike_units_are_never_compared() {
    let desk = pair(steady(1, 1000.0), steady(2, 20_000.0).with_feeds(|feed| feed.unit = "queries".into()));
    let diff = desk.json("diff a b");
    assert!(diff["throughput"].is_null() && diff["verdict"] == "inconclusive");
    assert_says(&desk.words("diff a b"), "a counts transactions and b counts queries");
    assert_says(&desk.error("diff a b --fail-on-regression 5%"), "nothing to go by");
    assert_says(&desk.error("table a b"), "b counts queries");
}

#[test]
fn two_suites_are_paired_by_their_tests() {
    let suite = |means: [f64; 3]| {
        let runs = ["1", "8", "64"].into_iter().zip(means);
        runs.fold(Made::default(), |made, (threads, mean)| {
            made.run(&[("threads", threads)], &noisy(1, mean, 60))
        })
    };
    let desk = pair(suite([1000.0, 7000.0, 9000.0]), suite([1000.0, 3500.0, 12_000.0]));
    let diff = desk.json("diff a b");
    assert_eq!([0, 1, 2].map(|pair| &diff["pairs"][pair]["verdict"]), ["same", "slower", "faster"]);
    assert_near(&diff["throughput"]["change"], -0.5, 0.001);
    assert_eq!(desk.run("diff a b --fail-on-regression 5%").status.code(), Some(1));
    let table = desk.json("table --before a --after b");
    assert_eq!(table["rows"], serde_json::json!(["1", "8", "64"]));
    assert_near(&table["cells"][1]["ratio"], 0.5, 0.001);
    assert_eq!(desk.json("table a b")["columns"], serde_json::json!(["a", "b"]));
}

#[test]
fn runs_that_alternated_are_paired_in_whatever_order_they_are_given() {
    let verdict = |minutes: [i64; 8], options: &str| {
        let desk = Desk::new();
        let means = [1000.0, 950.0, 800.0, 765.0, 1200.0, 1135.0, 900.0, 857.0];
        for (place, name) in ["a", "w", "b", "x", "c", "y", "d", "z"].into_iter().enumerate() {
            let run = steady(place as u64, means[place]);
            desk.save(name, run.with_header(|it| it.started_unix_us = Some(minutes[place] * 60_000_000)));
        }
        let diff = desk.json(&format!("diff --before d a c b --after w x y z{options}"));
        let words = [&diff["verdict"], &diff["throughput"]["basis"]].map(|it| it.as_str().unwrap());
        (words.join(" "), diff["more_runs"].as_u64())
    };
    let in_turns = [0, 3, 9, 6, 12, 15, 18, 21];
    assert_eq!(verdict(in_turns, ""), ("slower paired-runs".into(), None));
    assert_eq!(verdict(in_turns, " --margin 10%").0, "same paired-runs");
    // To find 5% where runs differ by 17% takes about 90 of them a side.
    let (words, more_runs) = verdict([0, 12, 3, 15, 6, 18, 9, 21], "");
    assert!(words == "inconclusive between-runs" && (60..130).contains(&more_runs.unwrap()), "{more_runs:?}");
}

#[test]
fn an_interval_that_says_nothing_is_left_out() {
    let desk = Desk::new();
    for (seed, (name, mean)) in (0..).zip([("a", 100.0), ("b", 900.0), ("x", 60.0), ("y", 700.0)]) {
        desk.save(name, steady(seed, mean));
    }
    let diff = desk.json("diff --before a b --after x y --fail-on-regression 5%");
    assert!(diff["throughput"]["interval"].is_null() && diff["verdict"] == "inconclusive", "{diff}");
    assert_says(&desk.words("diff --before a b --after x y"), "vary too much for an interval");
}
