//! The executable mappings of the processes that share a layout: one that called exec, and its forks.

use crate::binaries::Binaries;
use crate::debug_files::{open_regular, open_regular_under};
use crate::loads::{Library, LibraryLoad};
use crate::protocol::BinaryId;
use foldhash::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use hostprof_maps::live_thread;

const VDSO: &str = "[vdso]";
/// A process's maps are read again no sooner than this, nor for over 1% of the time.
const MIN_REST: Duration = Duration::from_millis(20);
const REST_PER_WORK: u32 = 100;
/// For this long we trust that a process still has a mapping that it was seen to have.
const TRUST: Duration = Duration::from_secs(2);
/// A mapping that was replaced is kept, because earlier samples need it and it may be loaded again.
const MOST_FORMER: usize = 64;

/// A line of `/proc/PID/maps`.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Line {
    range: Range<u64>,
    file_offset: u64,
    inode: u64,
    path: PathBuf,
}

impl Line {
    fn executable(maps: &[u8]) -> impl Iterator<Item = Self> {
        hostprof_maps::parse(maps).filter(|mapping| mapping.is_executable).map(|mapping| Self {
            range: mapping.addresses,
            file_offset: mapping.file_offset,
            inode: mapping.file.1,
            path: undeleted(mapping.path).into(),
        })
    }

    fn link(&self, pid: u32) -> String {
        format!("/proc/{pid}/{}", hostprof_maps::link(&self.range))
    }

    fn open(&self, pid: u32, root: &Path) -> io::Result<File> {
        if self.path == Path::new(VDSO) {
            return copy_vdso(&pid.to_string()).or_else(|_| copy_vdso("self"));
        }
        // Only root may follow these links. They lead to deleted files too, and out of a chroot.
        open_regular(self.link(pid)).or_else(|error| {
            let by_name = [open_regular_under(root, &self.path), open_regular(&self.path)];
            let mut files = by_name.into_iter().chain([open_regular(format!("/proc/{pid}/exe"))]).flatten();
            files.find(|file| file.metadata().is_ok_and(|metadata| metadata.ino() == self.inode)).ok_or(error)
        })
    }
}

fn undeleted(path: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(path.strip_suffix(b" (deleted)").unwrap_or(path)))
}

fn executable_lines(process: &str) -> io::Result<Vec<Line>> {
    Ok(Line::executable(&fs::read(format!("/proc/{process}/maps"))?).collect())
}

fn copy_vdso(process: &str) -> io::Result<File> {
    let vdso = executable_lines(process)?.into_iter().find(|line| line.path == Path::new(VDSO));
    let range = vdso.ok_or(io::ErrorKind::NotFound)?.range;
    let mut image = vec![0; (range.end - range.start) as usize];
    File::open(format!("/proc/{process}/mem"))?.read_exact_at(&mut image, range.start)?;
    let mut file = File::from(rustix::fs::memfd_create("vdso", rustix::fs::MemfdFlags::CLOEXEC)?);
    file.write_all(&image)?;
    Ok(file)
}

pub struct Mapping {
    line: Line,
    /// None for generated code.
    pub binary: Option<BinaryId>,
    /// Another library was seen at these addresses, so a process that has gone may have had either.
    contested: bool,
    /// When each process was last seen to have this mapping.
    confirmed: HashMap<u32, Instant>,
}

impl Mapping {
    pub fn file_offset(&self, address: u64) -> u64 {
        address.wrapping_sub(self.line.range.start).wrapping_add(self.line.file_offset)
    }

    /// `path` is as a link under `/proc` gives it.
    pub fn is_of(&self, path: &Path) -> bool {
        undeleted(path.as_os_str().as_bytes()) == self.line.path
    }

    fn has_name_of(&self, library: &Library) -> bool {
        self.line.path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&library.name))
    }

    /// What was added to the ELF file's addresses when it was loaded.
    pub fn bias(&self, binaries: &mut Binaries) -> Option<u64> {
        let mapped = self.line.file_offset..self.file_offset(self.line.range.end);
        let segments = &binaries.layout(self.binary?)?.code;
        let segment = segments.iter().find(|segment| overlap(&segment.file_range, &mapped))?;
        let file_start = self.line.range.start.wrapping_sub(self.line.file_offset);
        Some(file_start.wrapping_add(segment.file_range.start).wrapping_sub(segment.address))
    }

    /// Forks may load different libraries at one address, and a library may be unloaded.
    fn belongs_to(&mut self, pid: u32, now: Instant) -> bool {
        if self.line.inode == 0 || self.confirmed.get(&pid).is_some_and(|then| now < *then + TRUST) {
            return true;
        }
        let thread = live_thread(pid);
        let belongs = match fs::read_link(self.line.link(thread)) {
            Ok(path) => self.is_of(&path),
            Err(_) if fs::read_link(format!("/proc/{thread}/exe")).is_ok() => false,
            Err(_) => !self.contested,
        };
        if belongs {
            if self.confirmed.len() == self.confirmed.capacity() {
                self.confirmed.retain(|_, then| now < *then + TRUST);
            }
            self.confirmed.insert(pid, now);
        }
        belongs
    }
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

#[derive(Default)]
pub struct AddressSpace {
    /// In order of address.
    pub mappings: Vec<Mapping>,
    /// Oldest first.
    former: Vec<Mapping>,
    rest_until: Option<Instant>,
}

impl AddressSpace {
    /// The mapping that held an address in this process, when it had made these loads.
    pub fn find(
        &mut self,
        pid: u32,
        loads: &mut [LibraryLoad],
        address: u64,
        now: Instant,
    ) -> Option<&Mapping> {
        let index = self.mappings.partition_point(|mapping| mapping.line.range.end <= address);
        let current = self.mappings.get_mut(index).filter(|mapping| mapping.line.range.start <= address);
        let load = loads.iter_mut().rfind(|load| load.library.range.contains(&address));
        // Samples are unwound sooner than this, so the library was already unloaded when this one was taken.
        let Some(load) = load.filter(|load| load.gone_since.is_none_or(|since| now < since + TRUST)) else {
            return current.and_then(|mapping| mapping.belongs_to(pid, now).then_some(&*mapping));
        };
        let Library { inode, .. } = load.library;
        let is_it =
            |mapping: &&mut Mapping| mapping.line.inode == inode && mapping.line.range.contains(&address);
        let found = match (current, self.former.iter_mut().rfind(is_it)) {
            (Some(current), _) if current.line.inode == inode => Some(current),
            (_, Some(former)) => Some(former),
            // Generated code may lie in the padding that was reserved with the library.
            (Some(generated), None) if generated.line.inode == 0 => return Some(generated),
            (current, None) => current.filter(|mapping| mapping.has_name_of(&load.library)),
        };
        let Some(mapping) = found else {
            load.gone_since.get_or_insert(now);
            return None;
        };
        load.gone_since = (!mapping.belongs_to(pid, now)).then(|| load.gone_since.unwrap_or(now));
        Some(mapping)
    }

    /// Drops the bits above the highest address, where arm64 keeps a return address's signature.
    pub fn without_signature(&self, address: u64) -> u64 {
        let highest = self.mappings.last().map_or(u64::MAX, |mapping| mapping.line.range.end - 1);
        address & (u64::MAX >> highest.leading_zeros())
    }

    /// Adds what the process has mapped now, unless we looked a moment ago. If its code does not
    /// hold `known_code`, it has called exec since, and belongs here no longer.
    pub fn refresh(&mut self, pid: u32, known_code: Option<u64>, binaries: &mut Binaries) {
        let started = Instant::now();
        if self.rest_until.is_some_and(|until| started < until) {
            return;
        }
        let thread = live_thread(pid);
        let lines = executable_lines(&thread.to_string()).unwrap_or_default();
        if lines.is_empty() {
            return;
        }
        let rest = MIN_REST.max(started.elapsed() * REST_PER_WORK);
        if known_code.is_none_or(|address| lines.iter().any(|line| line.range.contains(&address))) {
            lines.into_iter().for_each(|line| self.add(pid, thread, line, started, binaries));
        }
        self.rest_until = Some(started + rest);
    }

    fn add(&mut self, pid: u32, thread: u32, line: Line, now: Instant, binaries: &mut Binaries) {
        let first = self.mappings.partition_point(|old| old.line.range.end <= line.range.start);
        let count =
            self.mappings[first..].iter().take_while(|old| overlap(&old.line.range, &line.range)).count();
        let replaced = &mut self.mappings[first..first + count];
        if let [old] = replaced
            && old.line == line
            && !old.binary.is_some_and(|binary| binaries.was_closed(binary))
        {
            old.confirmed.insert(pid, now);
            return;
        }
        let contested = replaced.iter().any(|old| old.contested || old.line.inode != line.inode);
        let root = PathBuf::from(format!("/proc/{thread}/root"));
        let binary = if line.inode == 0 && line.path != Path::new(VDSO) {
            None
        } else {
            match line.open(thread, &root) {
                // The process has just ended, which is no fault of the file's.
                Err(_) if fs::read_link(&root).is_err() => return,
                file => Some(binaries.add(&line.path, &root, file)),
            }
        };
        // The vsyscall page is left out: it lies far above all other code, and no stack passes through it.
        if line.path != Path::new("[vsyscall]") {
            let mapping = Mapping { line, binary, contested, confirmed: HashMap::from_iter([(pid, now)]) };
            self.former.retain(|former| former.line != mapping.line);
            let replaced = self.mappings.splice(first..first + count, [mapping]);
            self.former.extend(replaced.filter(|old| old.binary.is_some_and(|id| !binaries.was_closed(id))));
            self.former.drain(..self.former.len().saturating_sub(MOST_FORMER));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_keep_their_spaces_and_bytes() {
        let line =
            Line::executable(b"1000-3000 r-xp 00002000 fe:00 77     /opt/my db/\xff.so (deleted)").next();
        let path = OsStr::from_bytes(b"/opt/my db/\xff.so").into();
        assert_eq!(line, Some(Line { range: 0x1000..0x3000, file_offset: 0x2000, inode: 77, path }));
        assert_eq!(Line::executable(b"1000-3000 rw-p 00000000 00:00 0 [heap]").next(), None);
        assert_eq!(Line::executable(b"1000-3000 rwxp 00000000 00:00 0 ").next().unwrap().path, Path::new(""));
    }

    #[test]
    fn a_signed_return_address_is_stripped() {
        let line = Line::executable(b"ffff8a000000-ffff8a100000 r-xp 00000000 00:00 0").next().unwrap();
        let mapping = Mapping { line, binary: None, contested: false, confirmed: HashMap::default() };
        let space = AddressSpace { mappings: vec![mapping], ..AddressSpace::default() };
        assert_eq!(space.without_signature(0x003d_ffff_8a00_1234), 0xffff_8a00_1234);
    }
}
