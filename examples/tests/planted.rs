//! Runs the demo, scores every scenario from its recordings, and runs those live that a noisy host does not upset.

use std::path::Path;
use std::process::Command;

fn run(script: &str, arguments: &[&str]) -> String {
    let programs = Path::new(env!("CARGO_BIN_EXE_workload")).parent().unwrap();
    assert!(programs.join("hostprof").exists(), "hostprof is not built; test with --workspace");
    let results = tempfile::tempdir().unwrap();
    let output = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(script))
        .args(arguments)
        .env("HOSTPROF_BIN", programs)
        .env("RESULTS", results.path())
        .env("SECONDS_PER_RUN", "4")
        .output()
        .unwrap();
    let [answer, complaints] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{answer}{complaints}");
    answer
}

#[test]
#[ignore = "needs root, and a disk under /var/tmp"]
fn the_demo_blames_fsync() {
    let diff = run("demo", &[]);
    let mut causes = diff.lines().skip_while(|line| !line.starts_with("Each transaction takes"));
    assert!(causes.next().is_some_and(|line| line.contains("longer")), "{diff}");
    assert_eq!(causes.next().and_then(|line| line.split_whitespace().next()), Some("fsync"), "{diff}");
}

#[test]
#[ignore = "needs root, MariaDB and sysbench"]
fn the_quick_scenarios_get_the_right_first_cause() {
    let quick = ["durable-commits", "stopped", "read-lock", "slow-link"];
    let scores = run("scenarios/run", &quick);
    assert!(scores.contains(&format!("first cause {0} of {0}", quick.len())), "{scores}");
}

#[test]
#[ignore = "needs jq"]
fn the_recorded_scenarios_miss_only_where_they_are_known_to() {
    let recordings = Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios/recordings");
    let scores = run("scenarios/run", &["--recorded"]);
    assert_eq!(scores.matches("\n=== ").count(), recordings.read_dir().unwrap().count(), "{scores}");
}

#[test]
#[ignore = "needs root and PostgreSQL"]
fn the_commands_of_the_manual_name_the_statement() {
    let answers = run("manual", &["--short"]);
    assert_eq!(answers.matches("before.json → after.json").count(), 2, "{answers}");
}
