use crate::fixture::*;
use hostprof_recording::Module;
use hostprof_symbols::Sample;
use std::time::Duration;

const PLAIN: [&str; 4] = ["sleep_here", "stripped", "main", "_start"];

#[test]
#[ignore = "needs gcc"]
fn stacks_without_frame_pointers_agree_with_libgcc() {
    for flags in ["", "-no-pie"] {
        let workshop = Workshop::new(flags);
        for (mode, names) in [
            ("plain", &PLAIN[..]),
            ("realigned", &["sleep_here", "stripped", "realigned", "main", "_start"]),
            ("thread", &["sleep_here", "stripped", "thread_main"]),
            ("signal", &["sleep_here", "handler", "interrupted", "main", "_start"]),
        ] {
            let mut sleeper = workshop.run(&[mode]);
            let asleep = sleeper.asleep();
            let mut symbolizer = symbolizer();
            let unwound = symbolizer.unwind(&asleep.copy.sample()).unwrap();
            let mut found = own_names(&unwound);
            found.retain(|name| *name != "__kernel_rt_sigreturn");
            assert_eq!((unwound.complete, &found[..]), (true, names), "{mode} {flags}");
            let returns: Vec<u64> = unwound.return_slots.iter().map(|(_, value)| *value).collect();
            assert!(returns.ends_with(&asleep.callers), "{mode}: {returns:x?}, not {:x?}", asleep.callers);
            for (offset, value) in &unwound.return_slots {
                assert_eq!(asleep.copy.stack[*offset as usize..][..8], value.to_le_bytes());
            }
            let recording = recording(&mut symbolizer);
            let stored = recording.stack(unwound.stack).map(|frame| recording.frames[frame].name.as_deref());
            assert!(stored.eq(unwound.functions.iter().map(|function| function.name.as_deref())));
        }
    }
}

#[test]
#[ignore = "needs gcc"]
fn a_static_binary_unwinds_without_an_index() {
    let workshop = Workshop::new("-static -Wl,--no-eh-frame-hdr");
    let mut sleeper = workshop.run(&["thread"]);
    let unwound = symbolizer().unwind(&sleeper.asleep().copy.sample()).unwrap();
    assert!(unwound.complete && own_names(&unwound).contains(&"thread_main"), "{unwound:?}");
}

#[test]
#[ignore = "needs gcc"]
fn a_stack_that_cannot_be_followed_says_so() {
    let workshop = Workshop::new("");
    let mut sleeper = workshop.run(&["realigned"]);
    let copy = sleeper.asleep().copy;
    let mut symbolizer = symbolizer();
    let whole = symbolizer.unwind(&copy.sample()).unwrap();
    for length in (0..whole.return_slots.last().unwrap().0 as usize).step_by(8) {
        let cut = symbolizer.unwind(&Sample { stack: &copy.stack[..length], ..copy.sample() }).unwrap();
        let (root, inner) = cut.functions.split_last().unwrap();
        assert!(!cut.complete && &*root.module == Module::UNKNOWN && whole.functions.starts_with(inner));
    }
    let without_fp = symbolizer.unwind(&Sample { fp: None, ..copy.sample() }).unwrap();
    assert_eq!(own_names(&without_fp)[..3], ["sleep_here", "stripped", "realigned"]);
}

#[test]
#[ignore = "needs gcc"]
fn stack_contents_are_never_stored() {
    let workshop = Workshop::new("");
    let mut sleeper = workshop.run(&["plain"]);
    let mut copy = sleeper.asleep().copy;
    let mut symbolizer = symbolizer();
    let whole = symbolizer.unwind(&copy.sample()).unwrap();
    symbolizer.take_definitions();
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..500 {
        random.fill(&mut copy.stack);
        let unwound = symbolizer.unwind(&copy.sample()).unwrap();
        assert!(!unwound.complete && unwound.return_slots.is_empty());
        assert!(whole.functions.starts_with(&unwound.functions[..unwound.functions.len() - 1]));
    }
    assert!(matches!(symbolizer.take_definitions()[..], [hostprof_recording::Entry::Stacks(_)]));
}

#[test]
#[ignore = "needs gcc"]
fn a_running_thread_unwinds_at_any_instruction_and_from_the_vdso() {
    let workshop = Workshop::new("");
    let mut sleeper = workshop.run(&["clock"]);
    sleeper.asleep();
    sleeper.wake();
    let mut symbolizer = symbolizer();
    let mut in_vdso = 0;
    for _ in 0..300 {
        std::thread::sleep(Duration::from_micros(300));
        let unwound = symbolizer.unwind(&Copied::of(sleeper.pid()).unwrap().sample()).unwrap();
        assert!(unwound.complete && own_names(&unwound).ends_with(&["main", "_start"]), "{unwound:?}");
        in_vdso += usize::from(&*unwound.functions[0].module == "[vdso]");
    }
    assert!(in_vdso > 0);
}

#[test]
#[ignore = "needs gcc"]
fn forks_that_load_different_libraries_later_keep_their_own_names() {
    let workshop = Workshop::new("");
    for name in ["one", "two"] {
        workshop.compile(&format!("{name}.so"), "plugin.c", &format!("-shared -fPIC -DNAME=in_{name}"));
    }
    let mut sleeper = workshop.run(&["plugins", "./one.so", "./two.so"]);
    let mut symbolizer = symbolizer();
    assert!(symbolizer.unwind(&sleeper.asleep().copy.sample()).unwrap().complete);
    sleeper.wake();
    for copy in [sleeper.asleep().copy, sleeper.asleep().copy] {
        let expected = if copy.sample().pid == sleeper.pid() { "in_two" } else { "in_one" };
        // Maps are not read again at once, and until then the stack ends before the library.
        let unwound = (0..500).find_map(|_| {
            std::thread::sleep(Duration::from_millis(10));
            symbolizer.unwind(&copy.sample()).ok().filter(|unwound| unwound.complete)
        });
        assert_eq!(own_names(&unwound.unwrap())[..4], ["sleep_here", expected, "enter", "call_plugin"]);
    }
}

#[test]
#[ignore = "needs gcc"]
fn a_fork_that_has_gone_unwinds_by_its_parents_maps() {
    let workshop = Workshop::new("");
    let mut sleeper = workshop.run(&["plain"]);
    let copy = sleeper.asleep().copy;
    let mut symbolizer = symbolizer();
    symbolizer.unwind(&Sample { stack: &[], ..copy.sample() }).unwrap();
    drop((sleeper, workshop));
    let gone = Sample { pid: u32::MAX, ..copy.sample() };
    assert_eq!(own_names(&symbolizer.unwind(&gone).unwrap()), PLAIN);
    assert_eq!(
        own_names(&symbolizer.unwind(&Sample { address_space: 1, ..gone }).unwrap()),
        [Module::UNKNOWN]
    );
}

#[test]
#[ignore = "needs gcc"]
fn a_binary_replaced_by_an_upgrade_is_still_read() {
    let workshop = Workshop::new("");
    let mut sleeper = workshop.run(&["plain"]);
    let copy = sleeper.asleep().copy;
    workshop.shell("rm sleeper; cp /bin/true sleeper");
    let unwound = symbolizer().unwind(&copy.sample()).unwrap();
    assert_eq!(own_names(&unwound), PLAIN);
    assert_eq!(&*unwound.functions.last().unwrap().module, "sleeper");
}

#[test]
#[ignore = "needs root and gcc"]
fn a_target_that_has_changed_its_root_is_read_with_the_debug_files_there() {
    let workshop = Workshop::new("-Wl,--build-id=0xabcdef0123456789");
    workshop.shell(
        "mkdir -p jail/usr/lib/debug/.build-id/ab
         objcopy --only-keep-debug sleeper jail/symbols
         ln -s /symbols jail/usr/lib/debug/.build-id/ab/cdef0123456789.debug
         strip sleeper",
    );
    let mut sleeper = workshop.run(&["chroot", "jail"]);
    assert_eq!(own_names(&symbolizer().unwind(&sleeper.asleep().copy.sample()).unwrap()), PLAIN);
}

#[test]
#[ignore = "needs root"]
fn kernel_frames_are_named_and_ours_are_left_out() {
    let kallsyms = std::fs::read_to_string("/proc/kallsyms").unwrap();
    let inside = |name: &str| {
        let line = kallsyms.lines().find(|line| line.ends_with(&format!(" {name}"))).unwrap();
        u64::from_str_radix(&line[..16], 16).unwrap() + 8
    };
    let kernel = [u64::MAX - 9, inside("bpf_trace_run4"), inside("schedule"), inside("vfs_read")];
    let unwound = symbolizer().unwind(&Sample { kernel: &kernel, ..Sample::default() }).unwrap();
    assert_eq!((unwound.complete, own_names(&unwound)), (true, vec!["schedule", "vfs_read"]));
}
