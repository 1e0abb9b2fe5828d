//! The exit status of a benchmark.

use hostprof_recording::Failure;
use nix::sys::signal::Signal;
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// None while the child runs. It is not reaped.
pub fn peek_status(pid: Pid) -> Option<ExitStatus> {
    match waitid(Id::Pid(pid), WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT) {
        Ok(WaitStatus::Exited(_, code)) => Some(ExitStatus::from_raw(code << 8)),
        Ok(WaitStatus::Signaled(_, signal, _)) => Some(ExitStatus::from_raw(signal as i32)),
        Ok(_) => None,
        Err(_) => Some(ExitStatus::from_raw(Signal::SIGKILL as i32)),
    }
}

/// The status as a shell would give it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(2) as u8
}

/// Whether `timeout`, somewhere in the command, ended it as the user asked.
pub fn timed_out(command: &[String], status: ExitStatus) -> bool {
    const TIMED_OUT: u8 = 124;
    let mut words = command.iter().flat_map(|word| word.split([' ', '\t', '\n', ';', '(', '&', '|']));
    // With --preserve-status, the status is that of the signal.
    (exit_code(status) == TIMED_OUT || was_told_to_stop(status))
        && words.any(|word| word.rsplit('/').next() == Some("timeout"))
}

fn was_told_to_stop(status: ExitStatus) -> bool {
    [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP]
        .map(|signal| 128 + signal as u8)
        .contains(&exit_code(status))
}

/// A command that was told to stop has not failed.
pub fn failure(command: &[String], status: ExitStatus) -> Option<Failure> {
    let code = exit_code(status);
    (code != 0 && !was_told_to_stop(status) && !timed_out(command, status))
        .then(|| status.signal().map_or(Failure::Exited(code), Failure::Signalled))
}
