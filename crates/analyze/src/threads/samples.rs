//! Decides what one sample on a CPU was for.

use super::classify::{any, in_allocator, innermost};
use super::rules::{Meaning, Traits};
use crate::Cause;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Working(Cause),
    /// Spinning, or in the futex calls that go with it, until another thread lets it go on.
    AwaitingLock,
    /// Spinning until another thread has flushed the log.
    AwaitingFlush,
    /// Spinning until there is something to do.
    AwaitingWork,
}

impl Activity {
    /// `frames` are innermost first.
    pub fn of(frames: &[Traits]) -> Self {
        use Meaning::*;
        let kernel = innermost(frames, &[KernelMemory, KernelSync, KernelDisk, KernelFutex, KernelFault]);
        if in_allocator(frames)
            && (matches!(kernel, Some(KernelFutex | KernelFault)) || any(frames, AllocatorLock))
        {
            return Self::Working(Cause::Allocator);
        }
        let loops_in = |meaning| running_function(frames).is_some_and(|frame| frame.means(meaning));
        match kernel {
            _ if any(frames, KernelSync) => Self::Working(Cause::Fsync),
            Some(KernelMemory) => Self::Working(Cause::Memory),
            Some(KernelDisk) => Self::Working(Cause::Disk),
            _ if loops_in(Parking) || loops_in(IdleLoop) => Self::AwaitingWork,
            _ if loops_in(FlushLoop) => Self::AwaitingFlush,
            Some(KernelFutex) if any(frames, Lock) => Self::AwaitingLock,
            _ if any(frames, Spin) || loops_in(LockLoop) => Self::AwaitingLock,
            _ => Self::Working(Cause::Cpu),
        }
    }
}

/// The function whose own code was running, with the checks and pauses that a wait's loop calls.
/// None in a system call that is real work.
fn running_function(frames: &[Traits]) -> Option<Traits> {
    let user = &frames[frames.iter().position(|frame| !frame.in_kernel)?..];
    let in_system_call = user.len() < frames.len() && user[0].means(Meaning::Primitive);
    if in_system_call && !any(frames, Meaning::KernelFutex) && !user[0].means(Meaning::LoopCheck) {
        return None;
    }
    let is_check = |frame: &Traits| frame.means(Meaning::Primitive) || frame.means(Meaning::LoopCheck);
    let is_loop = |frame: &Traits| frame.means(Meaning::LockLoop) || frame.means(Meaning::FlushLoop);
    let at = user.iter().position(|frame| is_loop(frame) || !is_check(frame))?;
    // In a stripped server, the checks of a worker's loop have no names, and its jobs have.
    let caller = user.get(at + 1).filter(|caller| !user[at].is_named && caller.means(Meaning::Parking));
    Some(*caller.unwrap_or(&user[at]))
}

#[test]
fn spinning_is_told_from_work() {
    use Activity::*;
    let work = Working(Cause::Cpu);
    for (stack, expected) in [
        ("log_write_up_to trx_flush_log_if_needed", AwaitingFlush),
        ("log_sync_point log_write_up_to", AwaitingFlush),
        ("os_event_wait_for log_wait_for_flush log_write_up_to", AwaitingFlush),
        ("irqentry_exit_[k] log_write_up_to", AwaitingFlush),
        ("os_event_wait_for log_wait_for_write log_write_up_to", AwaitingLock),
        ("log_writer_write_buffer log_write_up_to", work),
        ("ksys_pwrite64_[k] syscall log_write_up_to", work),
        ("log_advance_ready_for_write_lsn log_writer", AwaitingWork),
        ("srw_mutex_impl::wait_and_lock buf_page_get_low", AwaitingLock),
        ("ssux_lock_impl::wr_wait btr_cur_t::search_leaf", AwaitingLock),
        ("perform_spin_delay LockBufHdr", AwaitingLock),
        ("sched_yield rocksdb::WriteThread::AwaitState", AwaitingLock),
        ("__wt_writelock __wt_page_modify_alloc", AwaitingLock),
        ("waitForClientIO freeClient", AwaitingLock),
        ("pthread_mutex_lock IOThreadMain", AwaitingWork),
        ("? IOThreadMain", AwaitingWork),
        ("? ioThreadWriteToClient IOThreadMain", work),
    ] {
        let traits = |name: &str| match name.strip_suffix("_[k]") {
            Some(name) => Traits::of(hostprof_recording::Module::KERNEL, Some(name)),
            None => Traits::of("server", Some(name).filter(|name| *name != "?")),
        };
        assert_eq!(Activity::of(&Vec::from_iter(stack.split(' ').map(traits))), expected, "{stack}");
    }
}
