//! Experiments on shell jobs: the order, the kept directory, failures and Ctrl-C.

use crate::rig::{Ran, Rig, run};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::Duration;

const SIDES: [&str; 5] = ["--no-bpf", "--before", "echo before >state", "--after", "echo after >state"];
const LOG_TURN: &str = "echo $HOSTPROF_SIDE $(cat state) >>turns";

fn job(script: &str) -> [String; 3] {
    ["sh".into(), "-c".into(), format!("{LOG_TURN}; echo noise; {script}")]
}

#[test]
fn a_slower_job_fails_the_gate_and_the_directory_gives_the_same_result() {
    let rig = Rig::new();
    let gate = ["--fail-on-regression", "5%"];
    let ran =
        run(&mut rig.ab(&[&SIDES[..], &gate].concat(), &job("grep -q before state || sleep 0.3; sleep 0.1")));
    let result = ran.json(1);
    assert_eq!(
        [&result["verdict"], &result["stopped_by"], &result["judged_by"]],
        ["slower", "sure", "elapsed"]
    );
    let turns = rig.read("turns");
    let turns = Vec::from_iter(turns.lines());
    assert_eq!(result["rounds"], turns.len() / 2);
    for (round, values) in turns.chunks(2).zip(result["round_values"].as_array().unwrap()) {
        assert!(round.contains(&"before before") && round.contains(&"after after"), "{turns:?}");
        assert!(round[0].starts_with(values["first"].as_str().unwrap()));
    }
    assert_eq!((rig.read("state").trim(), &result["restored"]), ("before", &true.into()));

    assert_eq!(rig.diff(&[&gate[..], &["--format", "json"]].concat()).json(1), result);
    for format in ["text", "markdown", "html"] {
        let page = rig.diff(&["--format", format]).stdout;
        assert!(
            page.contains("Elapsed time") && page.contains('●') && page.contains("random order"),
            "{page}"
        );
    }
    rig.diff(&["--from", "1"]).refused(2, "do not apply");
    run(&mut rig.ab(&SIDES, &job(""))).refused(2, "kept is not empty");
}

#[test]
fn a_failure_is_named_and_the_rounds_before_it_are_kept() {
    let third = "test $(cat turns 2>/dev/null | grep -c after) -lt 2";
    let rig = Rig::new();
    let after = format!("echo after >state; echo no such option; {third}");
    let ran = run(&mut rig.ab(&[&SIDES[..4], &[&after]].concat(), &job("")));
    let result = ran.json(2);
    assert_eq!([&result["verdict"], &result["stopped_by"]], ["broken", "failure"]);
    assert_eq!([&result["broken"][0]["side"], &result["broken"][0]["kind"]], ["after", "switch_failed"]);
    assert!(
        result["rounds"] == 2 && ran.stderr.contains("no such option") && rig.read("state") == "before\n"
    );

    let (rig, gate) = (Rig::new(), ["--fail-on-regression", "5%"]);
    let load = job(&format!("grep -q before state || {third}"));
    let result = run(&mut rig.ab(&[&SIDES[..], &gate].concat(), &load)).json(1);
    assert_eq!([&result["broken"][0]["side"], &result["broken"][0]["kind"]], ["after", "load_failed"]);

    let one_way = ["--no-bpf", "--before", "! test -e changed", "--after", "touch changed"];
    run(&mut Rig::new().ab(&one_way, &["true"])).refused(2, "\"before\" could not be restored");
}

#[test]
fn ctrl_c_gives_the_result_so_far_and_restores_before() {
    let rig = Rig::new();
    let mut command =
        rig.ab(&SIDES, &job("test $(grep -c after turns) -lt 3 || { touch waiting; sleep 60; }"));
    let child = command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let is_waiting =
        |_| rig.path("waiting").exists() || (std::thread::sleep(Duration::from_millis(20)), false).1;
    assert!((0..3000).any(is_waiting));
    killpg(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
    let result = Ran::from(child.wait_with_output().unwrap()).json(0);
    assert!(result["stopped_by"] == "interrupt" && result["rounds"] == 2, "{result}");
    assert_eq!(rig.read("state"), "before\n");
}

#[test]
fn a_load_that_does_not_suit_is_refused_with_the_remedy() {
    let short = [&SIDES[..], &["--max-time", "1s"]].concat();
    run(&mut Rig::new().ab(&short, &["sleep", "60"])).refused(2, "must end by itself");
    run(&mut Rig::new().ab(&[&SIDES[..], &["--live"]].concat(), &["true"]))
        .refused(2, "nothing counts the load's work");
    let rig = Rig::new();
    run(&mut rig.ab(&SIDES, &["no-such-benchmark"])).refused(2, "not in PATH");
    assert!(!rig.path("state").exists() && !rig.path("kept").exists());
    run(&mut rig.hostprof(&["diff", "."])).refused(2, "did not make it");
}

#[test]
#[ignore = "needs root"]
fn commands_and_files_are_the_invoking_users() {
    let rig = Rig::new();
    let sides = ["--no-bpf", "--before", "id -u >>users", "--after", "id -u >>users"];
    let mut command = rig.ab(&sides, &["sh", "-c", "id -u >>users; test $(wc -l <users) -lt 6"]);
    run(command.env("SUDO_UID", "65534").env("SUDO_GID", "65534")).json(2);
    assert!(rig.read("users").lines().all(|user| user == "65534"));
    for name in ["kept", "kept/experiment.json", "kept/001-after.json"] {
        assert_eq!(rig.path(name).metadata().unwrap().uid(), 65534);
    }
}

#[test]
fn names_are_hidden_in_the_rounds_and_in_the_failure_that_ended_them() {
    let rig = Rig::new();
    let report = r#"sleep 0.1; echo '{"ops": 100, "time": 0.1, "test": "acmeshop"}'"#;
    let load = job(&format!("{report}; test $(wc -l <turns) -lt 5"));
    let result = run(&mut rig.ab(&SIDES, &load)).json(2);
    assert!(result["broken"][0]["test"].as_str().unwrap().contains("acmeshop"));
    for format in ["text", "markdown", "html", "json"] {
        let hidden = rig.diff(&["--full", "--hide-names", "--format", format]).stdout;
        assert!(hidden.contains("the load label_a") && !hidden.contains("acmeshop"), "{hidden}");
    }
    let hidden = rig.diff(&["--hide-names", "--format", "json"]).json(0);
    assert_eq!([&hidden["verdict"], &hidden["round_values"]], [&result["verdict"], &result["round_values"]]);
}
