//! The kernel's warnings about storage, file systems and memory.

use super::files::Root;
use super::source::{Outcome, Source, Tick};
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;

/// Nothing else of the log is kept, since it can hold anything.
const SUBJECTS: &[&str] = &[
    "ext4",
    "jbd2",
    "xfs",
    "btrfs",
    "f2fs",
    "zfs",
    "overlayfs",
    "i/o error",
    "medium error",
    "nvme",
    "device-mapper",
    "md/raid",
    "scsi",
    "blk_update_request",
    "out of memory",
    "page allocation failure",
    "blocked for more than",
    "syn flooding",
    "table full",
];
const ABOUT_OPTIONS: &[&str] = &["ignor", "deprecated", "unknown parameter", "not supported", "unsupported"];
const WARNING: u32 = 4;
/// In each `PERIOD_US`, of warnings and of graver messages each.
const MOST_NOTICES: usize = 25;
const PERIOD_US: u64 = 600_000_000;

pub struct KernelLog {
    file: io::Result<File>,
    /// The target's devices and file systems, as the kernel's messages name them.
    mounts: Vec<String>,
    is_past_backlog: bool,
    /// When each recent message was kept: the warnings, then the graver ones, which they must not crowd out.
    seen: [HashMap<String, u64>; 2],
}

impl KernelLog {
    pub fn new(root: &Root, mounts: Vec<String>) -> Self {
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(root.path("dev/kmsg"));
        Self { file, mounts, is_past_backlog: false, seen: Default::default() }
    }
}

impl Source for KernelLog {
    fn read(&mut self, tick: &mut Tick) -> Outcome {
        let file = self
            .file
            .as_mut()
            .map_err(|error| format!("cannot read the kernel's log ({error}); run hostprof with sudo"))?;
        let now_us = tick.out.at_us;
        self.seen.iter_mut().for_each(|seen| seen.retain(|_, at_us| now_us < *at_us + PERIOD_US));
        let mut record = [0; 8192];
        loop {
            let length = match file.read(&mut record) {
                // Some records were overwritten before we came to them.
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => continue,
                Ok(0) | Err(_) => break,
                Ok(length) => length,
            };
            let record = String::from_utf8_lossy(&record[..length]);
            let Some((priority, message)) = warning(&record) else { continue };
            let seen = &mut self.seen[usize::from(priority < WARNING)];
            // Of the past, only what was said when the target's file systems were mounted still holds.
            let lower = message.to_lowercase();
            let still_holds =
                || self.mounts.iter().any(|name| lower.contains(name)) && mentions(&lower, ABOUT_OPTIONS);
            if (self.is_past_backlog || still_holds())
                && seen.len() < MOST_NOTICES
                && !seen.contains_key(message)
            {
                seen.insert(message.into(), now_us);
                tick.out.notice("kernel", message);
                if seen.len() == MOST_NOTICES {
                    tick.out.notice(
                        "kernel",
                        "More such messages are left out for up to ten minutes; see dmesg.",
                    );
                }
            }
        }
        self.is_past_backlog = true;
        Ok(())
    }
}

fn mentions(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.contains(word))
}

/// The priority and message of a record such as `4,1021,88231,-;EXT4-fs: Ignoring removed nobh option`.
fn warning(record: &str) -> Option<(u32, &str)> {
    let (prefix, message) = record.lines().next()?.split_once(';')?;
    // Priorities from 8 up are written by programs.
    let priority = prefix.split(',').next()?.parse::<u32>().ok().filter(|priority| *priority < 8)?;
    let lower = message.to_lowercase();
    let is_kept = mentions(&lower, SUBJECTS) && !mentions(&lower, &["command line", "modules linked", "+0x"]);
    (is_kept && (priority <= WARNING || mentions(&lower, ABOUT_OPTIONS))).then_some((priority, message))
}
