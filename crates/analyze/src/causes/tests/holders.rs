//! Waits for a lock whose holder was itself held up.

use super::*;

const ROW: &str = "pthread_cond_wait lock_wait_suspend_thread dispatch_command";
const SYNCS: &str = "fdatasync ha_commit_trans dispatch_command";

#[test]
fn all_of_a_durable_group_commit_is_fsync_whoever_ends_the_wait() {
    let commits = "pthread_cond_wait log_write_up_to ha_commit_trans dispatch_command";
    let after = halved().waits(WaitKind::FutexBitset, commits, 2.0, 500).behind(Behind::Sync, 0.6);
    let explanation = after.syncs("data/redo", "fsync log_flusher mysqld_main", 0.5, 400).against(&usual());
    explanation.assert_is(&[(Cause::Fsync, 4.0)]);
    explanation.assert_finds(Theme::CommitSyncs);
}

/// Each transaction syncs for `sync_ms`, and waits `wait_ms` for a row whose holder syncs meanwhile.
fn committing(sync_ms: f64, wait_ms: f64) -> Server {
    let rate = 4000.0 / (2.0 + sync_ms + wait_ms);
    let threads = |ms: f64| ms * rate / 1000.0;
    let server = Server::new(rate, 4.0).awaits_clients(threads(1.0)).runs(PARSES, threads(1.0));
    let server = server.syncs("data/redo", SYNCS, threads(sync_ms), rate as u64);
    server.waits(WaitKind::FutexBitset, ROW, threads(wait_ms), 100).behind(Behind::Sync, threads(wait_ms))
}

#[test]
fn a_row_lock_goes_to_its_holders_sync_only_if_syncs_became_slower() {
    let more_contention = committing(1.0, 5.0).against(&committing(1.0, 1.0));
    more_contention.assert_is(&[(Cause::Lock, 4.0)]);
    more_contention.assert_finds(Theme::Lock(LockKind::Row, None));
    committing(3.0, 3.0).against(&committing(1.0, 1.0)).assert_is(&[(Cause::Fsync, 4.0)]);
}

#[test]
fn a_lock_whose_holder_does_io_that_the_load_does_not_is_contention() {
    let locked = halved().waits(WaitKind::FutexBitset, ROW, 2.0, 500).behind(Behind::Disk, 1.9);
    locked.against(&usual()).assert_is(&[(Cause::Lock, 4.0)]);
}
