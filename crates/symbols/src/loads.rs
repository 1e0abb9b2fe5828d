//! The libraries that processes were seen to load, as of the sample that is being unwound.
//!
//! `/proc` says what is mapped now, and a sample is older than that. One library may have taken the
//! place of another in between.

use lru::LruCache;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::time::Instant;

const MOST_PROCESSES: NonZeroUsize = NonZeroUsize::new(1024).unwrap();
const MOST_LIBRARIES: usize = 256;

#[derive(Clone, Debug)]
pub struct Library {
    pub range: Range<u64>,
    pub inode: u64,
    /// The start of the file's name. An overlay file system may give one file two inode numbers.
    pub name: String,
}

pub struct LibraryLoad {
    pub library: Library,
    /// Since when `/proc` has shown something else in its place.
    pub gone_since: Option<Instant>,
}

/// The libraries that each process has loaded, by pid and address space, oldest first.
pub struct Loads(LruCache<(u32, u64), Vec<LibraryLoad>>);

impl Loads {
    pub fn new() -> Self {
        Self(LruCache::new(MOST_PROCESSES))
    }

    pub fn add(&mut self, pid: u32, address_space: u64, library: Library) {
        let loads = self.0.get_or_insert_mut((pid, address_space), Vec::new);
        loads.retain(|load| !library.range.contains(&load.library.range.start));
        loads.drain(..loads.len().saturating_sub(MOST_LIBRARIES - 1));
        loads.push(LibraryLoad { library, gone_since: None });
    }

    pub fn of(&mut self, pid: u32, address_space: u64) -> &mut [LibraryLoad] {
        self.0.get_mut(&(pid, address_space)).map_or(&mut [], Vec::as_mut_slice)
    }
}
