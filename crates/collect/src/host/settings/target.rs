//! The target's program, options, limits and allocator.

use super::values::Values;
use crate::host::cgroup::Cgroups;
use crate::host::files::{self, Root, field};
use crate::host::limits::soft;
use crate::host::target_memory::mapped_files;
use hostprof_known::harmless;
use procfs::FromRead;
use std::io::Read;

const ALLOCATORS: &[&str] = &["jemalloc", "tcmalloc", "mimalloc", "snmalloc", "tbbmalloc", "hoard"];
const MOST_OPTIONS: usize = 500;

pub fn read(root: &Root, pid: u32, values: &mut Values) {
    let text = |file| files::text(root.process(pid, file)).unwrap_or_default();
    let binary = std::fs::read_link(root.process(pid, "exe")).ok();
    values.set("target.binary", binary.as_ref().map(|path| path.to_string_lossy()));
    values.set("target.build_id", build_id(root, pid));

    let argv: Vec<String> = text("cmdline").split_terminator('\0').map(String::from).collect();
    for (name, value) in options(&harmless::command(&argv)).into_iter().take(MOST_OPTIONS) {
        values.set(format!("target.option.{name}"), Some(value));
    }
    for (name, value) in text("environ").split('\0').filter_map(|variable| variable.split_once('=')) {
        if harmless::is_tuning_environment(name) {
            values.set(format!("target.env.{name}"), Some(harmless::variable(name, value)));
        }
    }
    let allocator = mapped_files(root, pid).map(|files| {
        let is_allocator =
            |file: &String| ALLOCATORS.iter().any(|name| file.starts_with(&format!("lib{name}")));
        files.into_iter().filter(is_allocator).min().unwrap_or_else(|| "libc or built in".into())
    });
    values.set("target.allocator", allocator);

    let status = text("status");
    values.set("target.cpu_affinity", field(&status, "Cpus_allowed_list"));
    values.set("target.memory_nodes", field(&status, "Mems_allowed_list"));
    values.set(
        "target.thp_allowed",
        field(&status, "THP_enabled").map(|flag| if flag == "1" { "yes" } else { "no" }),
    );
    values.set("target.seccomp", field(&status, "Seccomp"));
    let stat = procfs::process::Stat::from_file(root.process(pid, "stat")).ok();
    values.set("target.nice", stat.map(|stat| stat.nice.to_string()));
    if let Ok(limits) = procfs::process::Limits::from_file(root.process(pid, "limits")) {
        for (name, limit) in [
            ("open_files", limits.max_open_files),
            ("processes", limits.max_processes),
            ("locked_memory", limits.max_locked_memory),
            ("address_space", limits.max_address_space),
            ("stack_size", limits.max_stack_size),
        ] {
            let value = soft(limit).map_or("unlimited".into(), |value| value.to_string());
            values.set(format!("target.limit.{name}"), Some(value));
        }
    }
    read_cgroups(&Cgroups::of(root, pid), values);
}

fn read_cgroups(cgroups: &Cgroups, values: &mut Values) {
    let mut set = |name, controller, limit: Option<String>| {
        let is_visible = !cgroups.directories(controller).is_empty();
        values
            .set(format!("target.cgroup.{name}"), is_visible.then(|| limit.unwrap_or_else(|| "none".into())));
    };
    let megabytes = |files| cgroups.limit("memory", files).map(|(bytes, _)| format!("{} MiB", bytes >> 20));
    set("cpu_quota", "cpu", cgroups.cpu_quota().map(|cpus| format!("{cpus:.2} CPUs")));
    set("memory_max", "memory", megabytes(&["memory.max", "memory.limit_in_bytes"]));
    set("memory_high", "memory", megabytes(&["memory.high"]));
    set("pids_max", "pids", cgroups.limit("pids", &["pids.max"]).map(|(pids, _)| pids.to_string()));
    let mut io_limits = Vec::new();
    for directory in cgroups.directories("blkio") {
        io_limits.extend(files::text(directory.join("io.max")).filter(|limit| !limit.is_empty()));
        for kind in ["read_bps", "write_bps", "read_iops", "write_iops"] {
            let limit = files::text(directory.join(format!("blkio.throttle.{kind}_device")));
            io_limits.extend(limit.filter(|limit| !limit.is_empty()).map(|limit| format!("{kind} {limit}")));
        }
    }
    set("io_max", "blkio", io_limits.into_iter().reduce(|all, next| all + "; " + &next));
}

/// Names and values from `--name=value`, `--name value`, `-c name=value`, `-n value` and switches.
fn options(argv: &[String]) -> Vec<(String, &str)> {
    let mut options = Vec::new();
    let mut words = argv.iter().skip(1).peekable();
    while let Some(word) = words.next() {
        if !word.starts_with('-') || word.len() > 100 && !word.contains('=') {
            continue;
        }
        let operand = if word.contains('=') { None } else { words.next_if(|next| !next.starts_with('-')) };
        let assignment =
            operand.filter(|_| !word.starts_with("--")).and_then(|operand| operand.split_once('='));
        let (name, value) =
            assignment.or(word.split_once('=')).unwrap_or((word, operand.map_or("set", |operand| operand)));
        // MySQL takes either spelling.
        let name = name.strip_prefix("--").map_or(name.into(), |name| name.replace('-', "_"));
        options.push((name, value));
    }
    options
}

/// Linkers put the note at the start of the file, so nothing else of the binary is parsed as root.
fn build_id(root: &Root, pid: u32) -> Option<String> {
    let mut start = Vec::with_capacity(8192);
    std::fs::File::open(root.process(pid, "exe")).ok()?.take(8192).read_to_end(&mut start).ok()?;
    let is_note = |header: &[u8]| {
        header[..4] == 4u32.to_ne_bytes() && header[8..12] == 3u32.to_ne_bytes() && header[12..] == *b"GNU\0"
    };
    let note = &start[start.windows(16).position(is_note)?..];
    let length = u32::from_ne_bytes(*note[4..].first_chunk()?).min(64) as usize;
    Some(note.get(16..16 + length)?.iter().map(|byte| format!("{byte:02x}")).collect())
}
