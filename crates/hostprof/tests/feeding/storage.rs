//! `serve` and its disk: retention, other people's files, and a file system that fills up.

use crate::fixture::{Desk, assert_within, wait_until};
use crate::serve::NO_SERVER;
use nix::sys::signal::Signal;

#[test]
#[ignore = "needs python3"]
fn history_goes_before_runs_and_the_files_of_others_stay() {
    let desk = Desk::new();
    let service = desk.serve("rotate = '1s'\ninterval = '100ms'", NO_SERVER);
    desk.run(
        "load 0.5 10 | hostprof-feed --label name=../../keep; load 0.5 10 | hostprof-feed --label name=mine",
    );
    let runs = desk.runs(2);
    wait_until(|| desk.run("ls kept/runs").matches(".json.gz").count() == 2, || service.output());
    service.signal(Signal::SIGTERM);
    service.succeeds();
    let [keep, mine] = [0, 1].map(|run| format!("kept/runs/{}.json.gz", runs[run]["name"].as_str().unwrap()));
    let oldest = desk.run("ls kept/history/* | head -n 1");
    desk.run(&format!(
        "cp {keep} kept/runs/copy.json.gz; echo notes > {mine}; echo notes > kept/history/host-1.json"
    ));

    let service = desk.serve("max_size = '100kB'\ninterval = '100ms'", NO_SERVER);
    wait_until(|| !desk.path(oldest.trim()).exists(), || service.output());
    assert!(desk.path(&keep).exists() && keep.starts_with("kept/runs/keep-2"), "{keep}");
    drop(service);

    let service = desk.serve("keep_runs = '1s'\nkeep_history = '1s'", NO_SERVER);
    service.wait_to_say("deleted the run keep-");
    assert!(!desk.path(&keep).exists());
    assert_eq!(desk.run(&format!("cat {mine} kept/history/host-1.json")), "notes\nnotes\n");
    assert_within(2.0, desk.report("kept/runs/copy.json.gz").number("/throughput/mean"), 100.0, "the copy");
}

/// With `keep_free` at 0, it is the kernel that refuses the write.
#[test]
#[ignore = "needs root and python3"]
fn a_full_file_system_loses_nothing() {
    for (config, cause) in [("keep_free = '200kB'", "keep_free is"), ("keep_free = 0", "No space left")] {
        let desk = Desk::new();
        std::fs::write(desk.path("config.toml"), format!("interval = '100ms'\n{config}")).unwrap();
        let script = format!(
            r#"{}await() {{ timeout 60 sh -c "until grep -q '$1' log; do sleep 0.05; done"; }}
               mkdir tiny; mount -t tmpfs -o size=2m none tiny
               hostprof serve --config config.toml --dir tiny/kept {NO_SERVER} 2> log & service=$!
               await ready; load 0.5 10 | hostprof-feed --label name=earlier; await 'recorded the run earlier'
               until grep -q 'cannot write' log; do cat /dev/zero >> tiny/filler || sleep 0.1; done
               load 0.5 20 | hostprof-feed --label name=meanwhile
               hostprof report tiny/kept/earlier
               rm tiny/filler; await 'recorded the run meanwhile'
               kill $service; wait $service; cp -a tiny/kept ."#,
            crate::LOAD
        );
        std::fs::write(desk.path("script"), script).unwrap();
        desk.run(
            "unshare --mount --pid --fork --kill-child --mount-proc bash -e script || { cat log; exit 1; }",
        );
        let log = desk.run("cat log");
        assert!(log.contains(cause) && log.contains("can be written again; 0 windows lost"), "{log}");
        for (run, rate) in [("earlier", 100.0), ("meanwhile", 200.0)] {
            assert_within(2.0, desk.report(&format!("kept/{run}")).number("/throughput/mean"), rate, run);
        }
        assert_eq!(desk.report("kept/5m-ago..now").0["runs"].as_array().unwrap().len(), 2);
    }
}

/// A tenth is to be kept free by default, and 8% is.
#[test]
#[ignore = "needs root and python3"]
fn on_a_crowded_disk_a_run_is_kept_if_it_fits_also_at_sigterm() {
    for (config, before_sigterm) in [("", "await 'recorded the run ended'"), ("keep_free = '5MB'", "")] {
        let desk = Desk::new();
        std::fs::write(desk.path("config.toml"), config).unwrap();
        let script = format!(
            r#"{}await() {{ timeout 60 sh -c "until grep -q '$1' log; do sleep 0.05; done"; }}
               mkdir tiny; mount -t tmpfs -o size=25m none tiny; head -c 23M /dev/zero > tiny/filler
               hostprof serve --config config.toml --dir tiny/kept {NO_SERVER} 2> log & service=$!
               await ready; load 0.5 10 | hostprof-feed --label name=ended; {before_sigterm}
               load 60 20 | hostprof-feed --label name=open > printed &
               until [ $(cat printed | wc -l) -gt 15 ]; do sleep 0.1; done
               kill $service; wait $service; cp -a tiny/kept ."#,
            crate::LOAD
        );
        std::fs::write(desk.path("script"), script).unwrap();
        desk.run(
            "unshare --mount --pid --fork --kill-child --mount-proc bash -e script || { cat log; exit 1; }",
        );
        for (run, rate) in [("ended", 100.0), ("open", 200.0)] {
            assert_within(2.0, desk.report(&format!("kept/{run}")).number("/throughput/mean"), rate, run);
        }
    }
}
