//! Bounds the memory that long recordings take, by moving their ticks to a temporary file.

use std::borrow::Cow;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// Where packed ticks are kept. Its clones share one allowance and one file. The default keeps all in memory.
#[derive(Clone, Debug, Default)]
pub struct Spill(Option<Arc<Shared>>);

#[derive(Debug)]
struct Shared {
    memory_bytes: u64,
    directory: PathBuf,
    kept_bytes: AtomicU64,
    /// Made when it is first needed. It has no name, so it goes away however the process ends.
    file: OnceLock<Option<File>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Chunk {
    InMemory(Box<[u8]>),
    InFile { offset: u64, length: usize },
}

impl Spill {
    /// What exceeds `memory_bytes` goes to a file in `directory`, or stays in memory if that cannot be written.
    pub fn new(memory_bytes: u64, directory: PathBuf) -> Self {
        Self(Some(Arc::new(Shared { memory_bytes, directory, kept_bytes: 0.into(), file: OnceLock::new() })))
    }

    /// A spill for data that is soon dropped, with an allowance and a file of its own.
    pub(crate) fn scratch(&self) -> Self {
        self.0.as_ref().map_or_else(Self::default, |it| Self::new(it.memory_bytes / 4, it.directory.clone()))
    }

    pub(crate) fn keep(&self, bytes: &[u8]) -> Chunk {
        let written = self.0.as_ref().and_then(|shared| {
            let earlier = shared.kept_bytes.fetch_add(bytes.len() as u64, Relaxed);
            let offset = earlier.checked_sub(shared.memory_bytes)?;
            let file = shared.file.get_or_init(|| tempfile::tempfile_in(&shared.directory).ok());
            file.as_ref()?.write_all_at(bytes, offset).ok()?;
            Some(Chunk::InFile { offset, length: bytes.len() })
        });
        written.unwrap_or_else(|| Chunk::InMemory(bytes.into()))
    }

    pub(crate) fn fetch<'a>(&self, chunk: &'a Chunk) -> Cow<'a, [u8]> {
        match chunk {
            Chunk::InMemory(bytes) => Cow::Borrowed(bytes),
            Chunk::InFile { offset, length } => {
                let file = self.0.as_ref().and_then(|shared| shared.file.get()?.as_ref());
                let mut bytes = vec![0; *length];
                let outcome = file.expect("a chunk was written to it").read_exact_at(&mut bytes, *offset);
                outcome.expect("the temporary file can be read back");
                Cow::Owned(bytes)
            }
        }
    }
}
