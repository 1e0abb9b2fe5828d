//! A process's mappings. Listing them does not touch its page tables.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping<'a> {
    pub addresses: Range<u64>,
    pub is_writable: bool,
    pub is_shared: bool,
    /// The device and inode of its file. The inode of a System V segment is its id, which can be 0.
    pub file: (&'a str, u64),
    pub path: &'a str,
}

impl Mapping<'_> {
    /// Its name in `/proc/PID/map_files`.
    pub fn link(&self) -> String {
        format!("map_files/{:x}-{:x}", self.addresses.start, self.addresses.end)
    }

    pub fn has_file(&self) -> bool {
        self.file.0 != "00:00"
    }
}

pub fn parse(text: &str) -> impl Iterator<Item = Mapping<'_>> {
    text.lines().filter_map(|line| {
        let mut words = line.splitn(6, ' ');
        let (start, end) = words.next()?.split_once('-')?;
        let rights = words.next()?;
        Some(Mapping {
            addresses: u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?,
            is_writable: rights.contains('w'),
            is_shared: rights.ends_with('s'),
            file: (words.nth(1)?, words.next()?.parse().ok()?),
            path: words.next().unwrap_or_default().trim_start(),
        })
    })
}
