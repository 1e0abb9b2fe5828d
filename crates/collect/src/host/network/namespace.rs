//! Working inside the target's network namespace, which has its own links and sysctls.

use crate::host::files::Root;
use nix::sched::{CloneFlags, setns};
use std::io;

/// Runs `work` in the namespace of `pid`, or in ours if there is no target.
pub fn inside<T: Send>(root: &Root, pid: Option<u32>, work: impl FnOnce() -> T + Send) -> io::Result<T> {
    // Each namespace has its own inode for this file, and anyone may look at it.
    let identity = |path: &std::path::Path| nix::sys::stat::stat(path).map(|stat| stat.st_ino);
    let is_apart =
        |pid: &u32| identity(&root.process(*pid, "net/dev")) != identity(&root.path("proc/self/net/dev"));
    let Some(pid) = pid.filter(|pid| root.is_live() && is_apart(pid)) else { return Ok(work()) };
    std::thread::scope(|scope| {
        let thread = scope.spawn(|| {
            setns(std::fs::File::open(root.process(pid, "ns/net"))?, CloneFlags::CLONE_NEWNET)?;
            Ok(work())
        });
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
