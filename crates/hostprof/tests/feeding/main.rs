//! `hostprof-feed` and `hostprof serve` as users run them, with real benchmarks and servers.

#[allow(dead_code, reason = "shared with the tests of record, which use the rest")]
#[path = "../record/fixture.rs"]
mod fixture;

mod benchmarks;
mod logs;
mod origin;
mod passing;
mod poll;
mod prometheus;
mod serve;
mod socket;
mod storage;

use fixture::{Desk, NO_COMMAND, Process, wait_until};
use hostprof_analyze::throughput::Throughput;
use hostprof_recording::Recording;
use nix::sys::signal::Signal;
use serde_json::Value;

/// A shell function: `load SECONDS OPS` prints OPS operations for each tenth of a second.
const LOAD: &str = r#"load() {
  python3 -uc '
import sys, time
start = time.monotonic()
for tenth in range(1, round(float(sys.argv[1]) * 10) + 1):
    time.sleep(max(0, start + tenth / 10 - time.monotonic()))
    print(f"{{\"time\": {tenth / 10}, \"ops\": {sys.argv[2]}}}")' "$@"
}
"#;

impl Desk {
    /// Runs a script that may call `load`, to its end.
    #[track_caller]
    fn run(&self, script: &str) -> String {
        self.shell(&format!("{LOAD}set -o pipefail\n{script}")).succeeds().stdout
    }

    /// Records the host alone into `run.json`, which takes no rights.
    fn listen(&self) -> Process {
        self.start("--no-bpf --quiet", NO_COMMAND)
    }

    /// A read that meets a write sees nothing.
    fn recording_so_far(&self) -> Recording {
        Recording::parse(&std::fs::read(self.path("run.json")).unwrap()).unwrap_or_default()
    }

    fn stop(&self, recorder: Process) -> Throughput {
        recorder.signal(Signal::SIGINT);
        recorder.succeeds();
        Throughput::of(&self.recording("run.json"))
    }

    /// Starts `hostprof serve OPTIONS` on the directory `kept`, with this configuration.
    fn serve(&self, config: &str, options: &str) -> Process {
        std::fs::write(self.path("config.toml"), config).unwrap();
        let service = self.shell(&format!("exec hostprof serve --config config.toml --dir kept {options}"));
        service.wait_to_say("hostprof: ready");
        service
    }

    /// Waits until `serve` has finished this many runs.
    fn runs(&self, count: usize) -> Vec<Value> {
        let list = || self.json("runs --dir kept").as_array().unwrap().clone();
        let are_done =
            |runs: Vec<Value>| runs.len() == count && runs.iter().all(|run| run["finished"] == true);
        wait_until(|| are_done(list()), || format!("{:#?}", list()));
        list()
    }
}

fn quoted(words: &[String]) -> String {
    Vec::from_iter(words.iter().map(|word| format!("'{word}'"))).join(" ")
}

/// The first number after `marker`.
#[track_caller]
fn printed(output: &str, marker: &str) -> f64 {
    let rest = output.split_once(marker).unwrap_or_else(|| panic!("no {marker:?} in {output}")).1;
    rest.split(|c: char| !c.is_ascii_digit() && c != '.').find_map(|word| word.parse().ok()).unwrap()
}
