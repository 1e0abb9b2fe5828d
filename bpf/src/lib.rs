//! hostprof's BPF programs, compiled, and the layouts that they share with the agent.
//!
//! The objects are checked in, so that building hostprof needs no clang. After a change to a C
//! file or a layout, `cargo run -p hostprof-bpf --example regenerate` makes them again.

#[macro_use]
mod shared;
pub mod block;
pub mod counters;
pub mod sched;
pub mod statements;

/// Gives the text of the `NAME.layout.h` that `src/NAME.bpf.c` includes.
type Header = fn() -> String;

pub const PROGRAMS: &[(&str, Header)] = &[
    ("sched", || sched::c_header() + &statements::c_header()),
    ("block", block::c_header),
    ("counters", counters::c_header),
];

/// A digest of the C sources under `directory` and of the layouts, to tell when the objects are stale.
pub fn source_digest(directory: &std::path::Path) -> std::io::Result<String> {
    let mut paths = Vec::new();
    for entry in directory.read_dir()? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "c" || extension == "h") {
            paths.push(path);
        }
    }
    paths.sort();
    let mut text: String = PROGRAMS.iter().map(|(_, header)| header()).collect();
    for path in paths {
        text += &std::fs::read_to_string(path)?;
    }
    let fnv1a = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    Ok(format!("{:016x}\n", text.bytes().fold(0xcbf2_9ce4_8422_2325, fnv1a)))
}

#[test]
fn the_objects_were_made_from_these_sources() {
    let directory = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    assert_eq!(
        std::fs::read_to_string(directory.join("objects/sources.digest")).unwrap(),
        source_digest(&directory.join("src")).unwrap(),
        "run `cargo run -p hostprof-bpf --example regenerate`"
    );
}
