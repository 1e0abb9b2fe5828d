use crate::fixture::*;
use hostprof_recording::Module;
use hostprof_symbols::Symbolizer;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::fs;
use std::os::unix::fs::FileExt;

fn signal_worker(symbolizer: &Symbolizer, signal: Signal) {
    kill(Pid::from_raw(symbolizer.worker_pid().unwrap() as i32), signal).unwrap();
}

#[test]
#[ignore = "needs root"]
fn the_worker_has_no_privileges() {
    let symbolizer = symbolizer();
    let read = |file| {
        let text = fs::read_to_string(format!("/proc/{}/{file}", symbolizer.worker_pid().unwrap())).unwrap();
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let state = read("status") + &read("limits");
    for fact in [
        "Uid: 65534 65534 65534 65534 Gid: 65534 65534 65534 65534",
        "CapPrm: 0000000000000000 CapEff: 0000000000000000",
        "NoNewPrivs: 1",
        "Max core file size 0 0",
        "Max data size 268435456 268435456",
    ] {
        assert!(state.contains(fact), "{fact} is not in {state}");
    }
    assert_eq!(read("environ"), "");
}

#[test]
#[ignore = "needs gcc"]
fn a_worker_that_dies_or_hangs_is_replaced() {
    let workshop = Workshop::new("");
    let mut sleeper = workshop.run(&["plain"]);
    let copy = sleeper.asleep().copy;
    for signal in [Signal::SIGKILL, Signal::SIGSTOP] {
        let mut symbolizer = symbolizer();
        signal_worker(&symbolizer, signal);
        assert!(symbolizer.unwind(&copy.sample()).unwrap().complete);
        assert_eq!(symbolizer.skipped(), [""; 0]);
    }
}

#[test]
#[ignore = "needs gcc and xz"]
fn a_binary_that_needs_too_much_memory_is_skipped_and_the_others_are_not() {
    let workshop = Workshop::new("");
    workshop.shell(
        "truncate -s 300M zeros; xz -0 -T1 zeros; objcopy --add-section .gnu_debugdata=zeros.xz sleeper",
    );
    let mut sleeper = workshop.run(&["plain"]);
    let mut symbolizer = symbolizer();
    let unwound = symbolizer.unwind(&sleeper.asleep().copy.sample()).unwrap();
    assert_eq!(own_names(&unwound), ["?", Module::UNKNOWN]);
    assert!(unwound.functions[0].name.is_some());
    assert!(matches!(&symbolizer.skipped()[..], [only] if only.contains("/sleeper: ")));
}

#[test]
#[ignore = "needs gcc"]
fn a_huge_binary_is_not_read_into_memory() {
    let workshop = Workshop::new("");
    workshop.shell("truncate -s 20G sleeper");
    let mut sleeper = workshop.run(&["plain"]);
    assert!(symbolizer().unwind(&sleeper.asleep().copy.sample()).unwrap().complete);
}

#[test]
#[ignore = "needs gcc"]
fn damaged_libraries_end_a_stack_but_never_the_recorder() {
    let workshop = Workshop::new("");
    workshop.compile("plugin.so", "plugin.c", "-shared -fPIC -DNAME=inner -Wl,-z,noseparate-code");
    let mut sleeper = workshop.run(&["plugins", "./plugin.so"]);
    sleeper.asleep();
    sleeper.wake();
    let copy = sleeper.asleep().copy;
    let good = fs::read(workshop.path("plugin.so")).unwrap();
    let file = fs::OpenOptions::new().write(true).open(workshop.path("plugin.so")).unwrap();
    let mut symbolizer = symbolizer();
    let mut random = fastrand::Rng::with_seed(7);
    let mut outcomes = [0; 2];
    for round in 0..200 {
        let mut damaged = good.clone();
        for _ in 0..random.usize(..100) {
            damaged[random.usize(..good.len())] = random.u8(..);
        }
        file.write_all_at(&damaged, 0).unwrap();
        file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(round)).unwrap();
        let sample = hostprof_symbols::Sample { address_space: round, ..copy.sample() };
        let unwound = symbolizer.unwind(&sample).unwrap();
        assert_eq!(own_names(&unwound)[0], "sleep_here");
        outcomes[usize::from(unwound.complete)] += 1;
    }
    assert!(outcomes[0] > 10 && outcomes[1] > 10, "{outcomes:?}");
    assert!(recording(&mut symbolizer).stack_count() > 0);
}
