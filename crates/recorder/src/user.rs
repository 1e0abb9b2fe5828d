//! The user who asked for the work. Under sudo, files and commands are theirs and not root's.

use anyhow::Context;
use hostprof_collect::host::{Credentials, restore_file_limit};
use hostprof_recording::lock_for_writing;
use nix::unistd::{self, Gid, Uid};
use std::ffi::{CString, OsStr};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone, Debug, Default)]
pub struct User {
    /// None where we already are that user.
    behind_sudo: Option<Account>,
}

#[derive(Clone, Debug)]
struct Account {
    credentials: Credentials,
    /// None for a user who is not in the password database.
    entry: Option<unistd::User>,
}

impl User {
    /// The user behind sudo, or else ourselves.
    pub fn invoking() -> anyhow::Result<Self> {
        let Some(uid) = id_from("SUDO_UID")?.filter(|uid| *uid != 0 && Uid::effective().is_root()) else {
            return Ok(Self::default());
        };
        Self::with_ids(uid, id_from("SUDO_GID")?)
            .context("SUDO_UID names an unknown user and SUDO_GID is not set")?
    }

    /// Who acts for a process of the load. Root itself takes on the user that the load has changed to.
    pub fn for_process_of(self, uid: u32) -> anyhow::Result<Self> {
        if self.uid() != 0 || uid == 0 {
            return Ok(self);
        }
        Self::with_ids(uid, None).with_context(|| format!("the load runs as user {uid}, who is unknown"))?
    }

    /// None for a user who is not in the password database and has no group.
    fn with_ids(uid: u32, gid: Option<u32>) -> Option<anyhow::Result<Self>> {
        let entry = unistd::User::from_uid(Uid::from_raw(uid)).ok().flatten();
        let gid = gid.or(entry.as_ref().map(|entry| entry.gid.as_raw()))?;
        Some(Self::with_groups(uid, gid, entry))
    }

    fn with_groups(uid: u32, gid: u32, entry: Option<unistd::User>) -> anyhow::Result<Self> {
        let groups = match &entry {
            Some(entry) => unistd::getgrouplist(&CString::new(&*entry.name)?, Gid::from_raw(gid))
                .with_context(|| format!("cannot list the groups of {}", entry.name))?,
            None => Vec::new(),
        };
        let groups = groups.into_iter().map(Gid::as_raw).collect();
        Ok(Self { behind_sudo: Some(Account { credentials: Credentials { uid, gid, groups }, entry }) })
    }

    pub fn uid(&self) -> u32 {
        self.behind_sudo.as_ref().map_or(Uid::effective().as_raw(), |account| account.credentials.uid)
    }

    /// None where we already are that user.
    pub fn home(&self) -> Option<PathBuf> {
        Some(self.behind_sudo.as_ref()?.entry.as_ref()?.dir.clone())
    }

    /// Does file work with this user's rights, so that what it creates is theirs.
    pub fn acting<T: Send>(&self, work: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
        match &self.behind_sudo {
            Some(account) => account.credentials.acting(work),
            None => work(),
        }
    }

    /// Fails with `AlreadyExists` if anything is at `path`, a link included.
    pub fn create_new(&self, path: &Path) -> io::Result<File> {
        let file = self.acting(|| File::create_new(path))?;
        lock_for_writing(&file).map(|()| file)
    }

    /// Creates the file or empties it, unless another hostprof is writing to it.
    pub fn create(&self, path: &Path) -> io::Result<File> {
        let file = self.acting(|| File::options().write(true).create(true).truncate(false).open(path))?;
        if file.metadata()?.is_file() {
            lock_for_writing(&file)?;
            file.set_len(0)?;
        }
        Ok(file)
    }

    /// A command that runs with this user's groups and home. `argv` starts with the program.
    pub fn command(&self, argv: &[impl AsRef<OsStr>]) -> Command {
        let mut words = argv.iter().map(AsRef::as_ref);
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words);
        restore_file_limit(&mut command);
        if let Some(Account { credentials, entry }) = &self.behind_sudo {
            credentials.apply_to(&mut command);
            for name in ["SUDO_UID", "SUDO_GID", "SUDO_USER", "SUDO_COMMAND", "SUDO_HOME"] {
                command.env_remove(name);
            }
            if let Some(entry) = entry {
                command.env("HOME", &entry.dir).env("USER", &entry.name).env("LOGNAME", &entry.name);
            }
        }
        command
    }
}

fn id_from(variable: &str) -> anyhow::Result<Option<u32>> {
    let id = std::env::var(variable).ok().map(|text| text.parse());
    id.transpose().with_context(|| format!("{variable} is not a number; unset it"))
}
