use crate::fixture::*;

fn names_after(flags: &str, script: &str) -> Vec<String> {
    let workshop = Workshop::new(flags);
    workshop.shell(script);
    let mut sleeper = workshop.run(&["plain"]);
    let unwound = symbolizer().unwind(&sleeper.asleep().copy.sample()).unwrap();
    assert!(unwound.complete);
    own_names(&unwound)[..3].iter().map(ToString::to_string).collect()
}

#[test]
#[ignore = "needs gcc"]
fn a_stripped_function_has_its_own_offset_and_not_its_neighbours_name() {
    let workshop = Workshop::new("");
    let start = workshop.address_of("stripped");
    assert!((1..64).contains(&(start - workshop.address_of("exported_neighbour"))));
    workshop.shell("strip sleeper");
    let mut sleeper = workshop.run(&["plain"]);
    let mut symbolizer = symbolizer();
    let unwound = symbolizer.unwind(&sleeper.asleep().copy.sample()).unwrap();
    assert_eq!(own_names(&unwound)[..3], ["sleep_here", "?", "main"]);
    let recording = recording(&mut symbolizer);
    let frame = recording.frames.iter().find(|frame| frame.offset == start).unwrap();
    let build_id = recording.modules[frame.module as usize].build_id.as_ref().unwrap();
    assert!(frame.name.is_none() && workshop.shell("readelf -n sleeper").contains(build_id));
}

#[test]
#[ignore = "needs gcc and xz"]
fn names_come_from_linked_and_embedded_debug_files() {
    let split = "objcopy --only-keep-debug sleeper symbols; strip sleeper";
    let link = format!("{split}; objcopy --add-gnu-debuglink=symbols sleeper");
    let embed = format!("{split}; xz symbols; objcopy --add-section .gnu_debugdata=symbols.xz sleeper");
    for (flags, script, name) in [
        ("", &link, "stripped"),
        ("", &format!("{link}; mkdir .debug; mv symbols .debug"), "stripped"),
        ("-Wl,--build-id=none", &link, "stripped"),
        ("", &embed, "stripped"),
        ("-Wl,--build-id=none", &format!("{link}; echo changed >>symbols"), "?"),
        ("", &format!("{link}; objcopy --remove-section .note.gnu.build-id symbols"), "?"),
        ("", &format!("{link}; rm symbols; mkfifo symbols"), "?"),
    ] {
        assert_eq!(names_after(flags, script), ["sleep_here", name, "main"], "{flags} {script}");
    }
}

#[test]
#[ignore = "needs gcc"]
fn static_locks_are_named_alike_in_every_run() {
    let workshop = Workshop::new("");
    let private_offset = workshop.address_of("private_lock");
    workshop.shell("strip sleeper");
    let mut symbolizer = symbolizer();
    let mut runs = Vec::new();
    for space in 0..2 {
        let mut sleeper = workshop.run(&["plain"]);
        let asleep = sleeper.asleep();
        let ranges = symbolizer.static_ranges(sleeper.pid());
        let addresses = [asleep.exported_lock, asleep.private_lock, asleep.copy.sample().sp];
        let is_static = addresses.map(|address| ranges.iter().any(|range| range.contains(&address)));
        assert_eq!(is_static, [true, true, false]);
        runs.push(addresses.map(|address| symbolizer.variable(sleeper.pid(), space, address)));
    }
    assert_eq!(runs[0], runs[1]);
    let frames = recording(&mut symbolizer).frames;
    let [Some(exported), Some(private), None] = runs[0].map(|frame| Some(&frames[frame? as usize])) else {
        panic!("{runs:?}");
    };
    assert_eq!(exported.name.as_deref(), Some("table_cache"));
    assert_eq!((private.offset, &private.name), (private_offset, &None));
}
