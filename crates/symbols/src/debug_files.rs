//! Where a binary's separate debug file may be. The worker checks that it really belongs.

use rustix::fs::{Mode, OFlags, ResolveFlags};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

const SYSTEM_DIRECTORY: &str = "/usr/lib/debug";

/// Opens a file without the side effects that opening a device or a FIFO has.
pub fn open_regular(path: impl AsRef<Path>) -> io::Result<File> {
    reopen_regular(rustix::fs::open(path.as_ref(), OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?)
}

/// As [`open_regular`], and no link or `..` leads out of `root`.
pub fn open_regular_under(root: &Path, path: &Path) -> io::Result<File> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let root = rustix::fs::open(root, flags, Mode::empty())?;
    reopen_regular(rustix::fs::openat2(root, path, flags, Mode::empty(), ResolveFlags::IN_ROOT)?)
}

fn reopen_regular(handle: OwnedFd) -> io::Result<File> {
    let handle = File::from(handle);
    if !handle.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    File::open(format!("/proc/self/fd/{}", handle.as_raw_fd()))
}

/// Build IDs come from binaries and recordings, and end up in paths and URLs.
pub fn is_build_id(text: &str) -> bool {
    (4..=128).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn by_build_id(directory: &Path, build_id: &str) -> Option<PathBuf> {
    let (first, rest) = is_build_id(build_id).then(|| build_id.split_at(2))?;
    Some(directory.join(format!(".build-id/{first}/{rest}.debug")))
}

/// The places in which gdb looks.
pub fn candidates(binary: &Path, build_id: Option<&str>, debug_link: Option<&str>) -> Vec<PathBuf> {
    let system = Path::new(SYSTEM_DIRECTORY);
    let mut paths = Vec::from_iter(build_id.and_then(|build_id| by_build_id(system, build_id)));
    if let (Some(directory), Some(link)) = (binary.parent(), debug_link.filter(|link| !link.contains('/'))) {
        let mirrored = system.join(directory.strip_prefix("/").unwrap_or(directory));
        paths.extend([directory.join(link), directory.join(".debug").join(link), mirrored.join(link)]);
    }
    paths
}

/// Where debuginfod clients, gdb among them, keep a download.
pub fn in_debuginfod_cache(build_id: &str) -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let cache = variable("DEBUGINFOD_CACHE_PATH").or_else(|| {
        let caches = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?;
        Some(caches.join("debuginfod_client"))
    })?;
    is_build_id(build_id).then(|| cache.join(build_id).join("debuginfo"))
}
