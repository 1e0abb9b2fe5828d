//! Which files the directory holds, and where.

use anyhow::Context;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// The name under which the host is recorded while it has no server.
pub const HOST_ALONE: &str = "host";
pub const INDEX: &str = ".index";
const LONGEST_WORD: usize = 48;

/// Tells the user of something that is no error.
pub type Warn = fn(&str);

#[derive(Clone, Debug)]
pub struct Store {
    pub directory: PathBuf,
}

/// In the order in which they are deleted to make room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    History,
    Run,
}

impl Kind {
    pub(crate) const ALL: [Self; 2] = [Self::History, Self::Run];

    pub(crate) fn folder(self) -> &'static str {
        match self {
            Self::History => "history",
            Self::Run => "runs",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct IndexEntry {
    pub kind: Kind,
    pub started_unix_us: i64,
    pub server: String,
    pub name: String,
}

impl IndexEntry {
    fn parse(text: &str) -> Option<Self> {
        let [kind, server, started, name] = text.split('@').collect::<Vec<_>>()[..] else { return None };
        let kind = Kind::ALL.into_iter().find(|known| known.folder() == kind)?;
        Some(Self { kind, started_unix_us: started.parse().ok()?, server: server.into(), name: name.into() })
    }
}

/// Outside text as part of a file name.
pub fn file_name_part(text: &str) -> String {
    let parts = text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|part| !part.is_empty());
    let mut word = Vec::from_iter(parts).join("-");
    word.truncate((0..=LONGEST_WORD).rfind(|end| word.is_char_boundary(*end)).unwrap_or(0));
    if word.is_empty() { "run".into() } else { word }
}

impl Store {
    pub fn new(directory: &Path) -> Self {
        Self { directory: directory.into() }
    }

    /// True also if we may not look into it, so that reading it fails with that reason.
    pub fn exists(&self) -> bool {
        match self.directory.join(INDEX).metadata() {
            Ok(_) => true,
            Err(error) => error.kind() == ErrorKind::PermissionDenied,
        }
    }

    /// The history and then the runs, each from the oldest.
    pub fn entries(&self) -> anyhow::Result<Vec<IndexEntry>> {
        let entries = fs::read_dir(self.directory.join(INDEX)).map_err(|error| {
            let remedy = match error.kind() {
                ErrorKind::PermissionDenied => "use sudo, or join the group hostprof",
                _ => "start `hostprof serve`, or name its directory with HOSTPROF_DIR",
            };
            anyhow::anyhow!("{error}; {remedy}")
        });
        let entries =
            entries.with_context(|| format!("cannot read the recordings in {}", self.directory.display()))?;
        let mut indexed: Vec<_> =
            entries.flatten().filter_map(|entry| IndexEntry::parse(entry.file_name().to_str()?)).collect();
        indexed.sort();
        Ok(indexed)
    }

    /// Safe against the file's being compressed at this moment.
    pub fn open(&self, entry: &IndexEntry) -> io::Result<File> {
        File::open(self.plain(entry)).or_else(|_| File::open(self.compressed(entry)))
    }

    /// None if the file has been moved or deleted.
    pub fn path(&self, entry: &IndexEntry) -> Option<PathBuf> {
        [self.plain(entry), self.compressed(entry)].into_iter().find(|path| path.symlink_metadata().is_ok())
    }

    pub(crate) fn plain(&self, entry: &IndexEntry) -> PathBuf {
        self.directory.join(entry.kind.folder()).join(format!("{}.json", entry.name))
    }

    pub(crate) fn compressed(&self, entry: &IndexEntry) -> PathBuf {
        self.plain(entry).with_extension("json.gz")
    }

    pub(crate) fn index_path(
        &self,
        IndexEntry { kind, started_unix_us, server, name }: &IndexEntry,
    ) -> PathBuf {
        self.directory.join(INDEX).join(format!("{}@{server}@{started_unix_us}@{name}", kind.folder()))
    }
}

#[cfg(test)]
mod tests {
    use super::file_name_part;

    #[test]
    fn a_label_is_never_a_path() {
        assert_eq!(
            ["../../etc/x", "a b@c", "..", "größe"].map(file_name_part),
            ["etc-x", "a-b-c", "run", "größe"]
        );
        assert_eq!(file_name_part(&"é".repeat(200)).len(), 48);
    }
}
