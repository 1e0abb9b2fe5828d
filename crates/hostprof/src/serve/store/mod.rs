//! The directory of recordings.
//!
//! ```text
//! runs/NAME.json.gz          a benchmark
//! history/NAME.json.gz       all the time, rotated
//! .index/KIND@SERVER@START@NAME
//! ```
//!
//! The index has a card for each file that `serve` wrote, and no other file is ever changed. A
//! card's name says all that is needed, so it takes no room on a full disk and survives a power
//! cut. A run's card also keeps its summary.

mod housekeeping;
mod keeper;
mod summary;

pub use keeper::{Keeper, Limits};
pub use summary::Summary;

use anyhow::Context;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

const INDEX: &str = ".index";
const LONGEST_WORD: usize = 48;

#[derive(Clone, Debug)]
pub struct Store {
    pub directory: PathBuf,
}

/// In the order in which they are given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    History,
    Run,
}

impl Kind {
    const ALL: [Self; 2] = [Self::History, Self::Run];

    fn folder(self) -> &'static str {
        match self {
            Self::History => "history",
            Self::Run => "runs",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Card {
    pub kind: Kind,
    pub started_unix_us: i64,
    pub server: String,
    pub name: String,
}

impl Card {
    fn parse(text: &str) -> Option<Self> {
        let [kind, server, started, name] = text.split('@').collect::<Vec<_>>()[..] else { return None };
        let kind = Kind::ALL.into_iter().find(|known| known.folder() == kind)?;
        Some(Self { kind, started_unix_us: started.parse().ok()?, server: server.into(), name: name.into() })
    }
}

/// Outside text as part of a file name.
pub fn word(text: &str) -> String {
    let parts = text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|part| !part.is_empty());
    let mut word = Vec::from_iter(parts).join("-");
    word.truncate((0..=LONGEST_WORD).rfind(|end| word.is_char_boundary(*end)).unwrap_or(0));
    if word.is_empty() { "run".into() } else { word }
}

impl Store {
    pub fn new(directory: &Path) -> Self {
        Self { directory: directory.into() }
    }

    /// Also where we may not look into it, so that the user is told why.
    pub fn exists(&self) -> bool {
        match self.directory.join(INDEX).metadata() {
            Ok(_) => true,
            Err(error) => error.kind() == ErrorKind::PermissionDenied,
        }
    }

    /// The history and then the runs, each from the oldest.
    pub fn cards(&self) -> anyhow::Result<Vec<Card>> {
        let entries = fs::read_dir(self.directory.join(INDEX)).map_err(|error| {
            let remedy = match error.kind() {
                ErrorKind::PermissionDenied => "use sudo, or join the group hostprof",
                _ => "start `hostprof serve`, or name its directory with HOSTPROF_DIR",
            };
            anyhow::anyhow!("{error}; {remedy}")
        });
        let entries =
            entries.with_context(|| format!("cannot read the recordings in {}", self.directory.display()))?;
        let mut cards: Vec<_> =
            entries.flatten().filter_map(|entry| Card::parse(entry.file_name().to_str()?)).collect();
        cards.sort();
        Ok(cards)
    }

    /// Safe against the file's being compressed at this moment.
    pub fn open(&self, card: &Card) -> io::Result<File> {
        File::open(self.plain(card)).or_else(|_| File::open(self.compressed(card)))
    }

    /// None if the file has been moved or deleted.
    pub fn path(&self, card: &Card) -> Option<PathBuf> {
        [self.plain(card), self.compressed(card)].into_iter().find(|path| path.symlink_metadata().is_ok())
    }

    fn plain(&self, card: &Card) -> PathBuf {
        self.directory.join(card.kind.folder()).join(format!("{}.json", card.name))
    }

    fn compressed(&self, card: &Card) -> PathBuf {
        self.plain(card).with_extension("json.gz")
    }

    fn card_path(&self, Card { kind, started_unix_us, server, name }: &Card) -> PathBuf {
        self.directory.join(INDEX).join(format!("{}@{server}@{started_unix_us}@{name}", kind.folder()))
    }
}

#[cfg(test)]
mod tests {
    use super::word;

    #[test]
    fn a_label_is_never_a_path() {
        assert_eq!(["../../etc/x", "a b@c", "..", "größe"].map(word), ["etc-x", "a-b-c", "run", "größe"]);
        assert_eq!(word(&"é".repeat(200)).len(), 48);
    }
}
