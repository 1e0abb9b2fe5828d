//! A process's mount table. The procfs crate loses the order of the options, which a diff compares.

use super::files;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mount {
    /// `MAJOR:MINOR`.
    pub number: String,
    /// The directory of the file system that is mounted.
    pub root: PathBuf,
    pub point: PathBuf,
    pub filesystem: String,
    pub source: String,
    /// Those of the mount, then those of the file system.
    pub options: Vec<String>,
}

impl Mount {
    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().find_map(|option| option.strip_prefix(name)?.strip_prefix('='))
    }
}

pub fn read(mountinfo: impl AsRef<Path>) -> Vec<Mount> {
    files::text(mountinfo).unwrap_or_default().lines().filter_map(parse).collect()
}

/// The innermost and latest mount above `path`.
pub fn holding<'a>(mounts: &'a [Mount], path: &Path) -> Option<&'a Mount> {
    mounts
        .iter()
        .filter(|mount| path.starts_with(&mount.point))
        .max_by_key(|mount| mount.point.as_os_str().len())
}

fn parse(line: &str) -> Option<Mount> {
    let (mount, filesystem) = line.split_once(" - ")?;
    let (mut mount, mut filesystem) = (mount.split(' ').skip(2), filesystem.split(' '));
    Some(Mount {
        number: mount.next()?.into(),
        root: unescape(mount.next()?).into(),
        point: unescape(mount.next()?).into(),
        filesystem: filesystem.next()?.into(),
        source: unescape(filesystem.next()?),
        options: mount
            .next()?
            .split(',')
            .chain(filesystem.next()?.split(',').skip(1))
            .map(unescape)
            .collect(),
    })
}

fn unescape(text: &str) -> String {
    text.replace("\\040", " ").replace("\\011", "\t").replace("\\012", "\n").replace("\\134", "\\")
}
