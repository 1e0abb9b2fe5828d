//! Kernel state as readings: procfs, perf events and eBPF. All of hostprof's calls into the
//! kernel that need `unsafe` are here.
#![allow(unsafe_code)]

mod budget;
mod descriptors;
pub mod host;
mod mapped;
pub mod sched;

/// Lets the calling thread tick on time on a saturated host, where we have the right to ask that.
/// Threads and processes that it starts later do not inherit the favour.
pub fn favour_this_thread() {
    let parameters = libc::sched_param { sched_priority: 0 };
    // SAFETY: both calls only read their arguments.
    unsafe {
        if libc::sched_getscheduler(0) == libc::SCHED_OTHER
            && libc::setpriority(libc::PRIO_PROCESS, 0, -15) == 0
        {
            libc::sched_setscheduler(0, libc::SCHED_OTHER | libc::SCHED_RESET_ON_FORK, &parameters);
        }
    }
}
