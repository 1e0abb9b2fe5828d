//! The limit on open files, which counters on many CPUs or threads can exceed.

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;

/// The soft and hard limits that we were started with, once we have raised them.
static GIVEN: OnceLock<(u64, u64)> = OnceLock::new();

/// For so many more than are open, since a sidecar has counters for each of its servers.
pub(crate) fn make_room(more: usize) {
    if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        let (given, _) = GIVEN.get_or_init(|| (soft, hard));
        let open = std::fs::read_dir("/proc/self/fd").map_or(0, Iterator::count);
        // If it fails, opening fails, and that is reported.
        let _ = setrlimit(
            Resource::RLIMIT_NOFILE,
            given.saturating_add((open + more) as u64).max(soft).min(hard),
            hard,
        );
    }
}

/// Gives a command the limit that it would have had without hostprof.
pub fn restore_file_limit(command: &mut Command) {
    if let Some(&(soft, hard)) = GIVEN.get() {
        // SAFETY: setrlimit is a system call, which is allowed between fork and exec.
        unsafe { command.pre_exec(move || Ok(setrlimit(Resource::RLIMIT_NOFILE, soft, hard)?)) };
    }
}
