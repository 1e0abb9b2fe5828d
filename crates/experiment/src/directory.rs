//! The directory that an experiment keeps: its recordings, and the journal of its rounds.

use anyhow::{Context, bail, ensure};
use hostprof_analyze::experiment::Journal;
use hostprof_recorder::User;
use serde::{Deserialize, Serialize};
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

pub const JOURNAL: &str = "experiment.json";
const UNFINISHED_JOURNAL: &str = "experiment.json.new";
const FORMAT: &str = "hostprof-experiment";
const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Stamped<Body> {
    format: String,
    version: u64,
    #[serde(flatten)]
    body: Body,
}

pub struct Directory {
    pub path: PathBuf,
    user: User,
}

impl Directory {
    /// It must be new or empty, and belongs to the invoking user.
    pub fn create(path: Option<&Path>) -> anyhow::Result<Self> {
        let user = User::invoking()?;
        let name = || jiff::ZonedDateTime::now().strftime("hostprof-ab-%Y%m%d-%H%M%S").to_string().into();
        let path = path.map_or_else(name, Path::to_owned);
        let is_empty = user.acting(|| {
            fs::create_dir_all(&path)?;
            Ok(fs::read_dir(&path)?.next().is_none())
        });
        let shown = path.display();
        ensure!(
            is_empty.with_context(|| format!(
                "cannot make the directory {shown}; choose another place with -o"
            ))?,
            "{shown} is not empty; give -o a new directory"
        );
        Ok(Self { path, user })
    }

    /// The journal on disk is whole at every moment.
    pub fn write(&self, journal: &Journal) -> anyhow::Result<()> {
        let json = serde_json::to_vec(&Stamped { format: FORMAT.into(), version: VERSION, body: journal })?;
        let (unfinished, path) = (self.path.join(UNFINISHED_JOURNAL), self.path.join(JOURNAL));
        let written = self.user.create(&unfinished).and_then(|mut file| file.write_all(&json));
        written
            .and_then(|()| self.user.acting(|| fs::rename(&unfinished, &path)))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn remove(&self, file: &str) {
        let _ = self.user.acting(|| fs::remove_file(self.path.join(file)));
    }
}

pub fn read_journal(directory: &Path) -> anyhow::Result<Journal> {
    let path = directory.join(JOURNAL);
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("{} has no {JOURNAL}, so `hostprof ab` did not make it", directory.display())
        }
        bytes => bytes.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let damaged = || format!("{} is damaged", path.display());
    let Stamped { format, version, body: () } = serde_json::from_slice(&bytes).with_context(damaged)?;
    ensure!(format == FORMAT, "{} is not the journal of an experiment", path.display());
    ensure!(version <= VERSION, "{} is from a newer hostprof; upgrade this one", path.display());
    let journal: Journal = serde_json::from_slice(&bytes).with_context(damaged)?;
    let is_sound = journal.rounds.iter().flat_map(|round| round.turns.each()).all(|(_, turn)| {
        let is_here = Path::new(&turn.file).file_name().is_some_and(|name| *name == *turn.file);
        is_here && turn.window.ops >= 0.0 && turn.window.seconds() > 0.0
    });
    ensure!(is_sound, "{}: a round has no length, or names a file outside the directory", damaged());
    Ok(journal)
}
