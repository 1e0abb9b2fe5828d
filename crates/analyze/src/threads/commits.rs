//! Whether commits wait for the disk, going by what the target's own threads did.

use super::totals::ThreadTotals;
use super::{Activity, Class, Purpose, Role, Threads};
use hostprof_recording::{Behind, WaitKind};

/// Well above what a log that is flushed each second, and its checkpoints, make by themselves.
pub const LEAST_DURABLE_SYNCS_A_SECOND: f64 = 20.0;

impl Threads<'_> {
    /// Counts the syncs that made commits durable.
    ///
    /// The sync of one of the load's requests counts, and so does a replica's. A background thread's counts if a
    /// commit waited for it. What is synced to make room in a log or a cache does not.
    pub(crate) fn commit_syncs(&self, totals: &ThreadTotals) -> f64 {
        let (mut own, mut by_flushers, mut by_others, mut awaited) = (0.0, 0.0, 0.0, 0.0);
        for (number, site, part) in self.parts(totals) {
            let count = site.count as f64 * part.share;
            let is_sync = self.recording.sites[number].kind == WaitKind::Sync;
            // In a server that the rules know, a wait elsewhere is for a page that is being flushed.
            let commits = part.purpose == Some(Purpose::Commit) || !self.sites.knows_roles;
            match (part.purpose, part.role) {
                (Some(Purpose::MakingRoom), _) => {}
                (Some(Purpose::Replay), _) if is_sync => own += count,
                (_, Role::Request) if is_sync => own += count * self.load_share_at(totals, number),
                (Some(Purpose::Commit), Role::Background) if is_sync => by_flushers += count,
                (_, Role::Background) if is_sync => by_others += count,
                (_, Role::Request) if commits && part.class == Class::Lock && site.asleep > 0.0 => {
                    awaited += count * site.behind[Behind::Sync as usize] / site.asleep
                }
                _ => {}
            }
        }
        // Commits that spin for the log's flusher need never sleep.
        let mut samples = self.cpu_samples(totals, Some(Role::Request));
        let spins = samples.any(|(stack, _)| self.stacks().on_cpu(stack).activity == Activity::AwaitingFlush);
        let slept_for = f64::min(by_flushers + by_others, (awaited - own).max(0.0));
        own + slept_for.max(if spins { by_flushers } else { 0.0 })
    }
}
