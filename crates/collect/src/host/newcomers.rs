//! Finds the processes that have started since the last look, without listing `/proc` each time.

use super::files::Root;
use super::process::{cpu_nanoseconds, numbered};
use std::collections::HashSet;
use std::time::{Duration, Instant};

/// With up to this many new pids, asking for each is cheaper than listing `/proc`.
const MOST_ASKED: u64 = 2000;
/// After a longer pause the pids may have wrapped around, which only a listing shows.
const LONGEST_BETWEEN_LOOKS: Duration = Duration::from_secs(5);
const BETWEEN_LISTINGS: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Newcomers {
    /// The pids of the last listing, each with the inode of its directory, which changes when a pid is reused.
    listed: HashSet<(u32, u64)>,
    listed_at: Option<Instant>,
    looked_at: Option<Instant>,
    /// The newest pid at the last look, and at the one before.
    newest: [Option<u64>; 2],
}

impl Newcomers {
    /// May name a process more than once. `newest` is the last pid that the kernel gave out.
    pub fn look(&mut self, root: &Root, newest: Option<u64>) -> Vec<u32> {
        let [last, before_last] = self.newest;
        self.newest = [newest, last.or(newest)];
        // A pid is given out a moment before its process shows, so each is asked for in two looks.
        let span = before_last.zip(newest).filter(|_| before_last <= last && last <= newest);
        let now = Instant::now();
        let is_listing_due =
            self.looked_at.replace(now).is_none_or(|then| now - then > LONGEST_BETWEEN_LOOKS)
                || self.listed_at.is_none_or(|then| now - then > BETWEEN_LISTINGS);
        match span {
            Some((from, to)) if from == to && !is_listing_due => Vec::new(),
            // Only a process has this clock, and none of its other threads.
            Some((from, to)) if to - from <= MOST_ASKED && !is_listing_due && root.is_live() => {
                (from as u32 + 1..=to as u32).filter(|pid| cpu_nanoseconds(*pid).is_some()).collect()
            }
            _ => {
                let earlier = std::mem::replace(&mut self.listed, numbered(root.path("proc")).collect());
                self.listed_at = Some(now);
                self.listed.difference(&earlier).map(|(pid, _)| *pid).collect()
            }
        }
    }
}
