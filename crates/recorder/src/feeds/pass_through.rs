//! `hostprof-feed` in a benchmark's pipe or around its command, where it must change nothing.

use super::link::Link;
use super::load;
use super::status::{exit_code, peek_status};
use super::tap::Tap;
use anyhow::Context;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigSet, Signal, kill, raise};
use nix::sys::signalfd::SignalFd;
use nix::unistd::Pid;
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitCode;

pub fn read_pipe(link: Link) -> anyhow::Result<()> {
    let stdin = nix::sys::stat::fstat(std::io::stdin())?;
    if stdin.st_mode & nix::sys::stat::SFlag::S_IFMT.bits() == nix::sys::stat::SFlag::S_IFREG.bits() {
        link.say("standard input is a file, whose reports are past; for a saved log, use import");
    }
    // Ctrl-C reaches the benchmark too, and what it prints as it ends must still get through.
    SigSet::from(Signal::SIGINT).thread_block()?;
    Tap::on_stdin(link)?.run_to_end_of_input();
    Ok(())
}

/// Passes signals on to the command, and gives its exit status.
pub fn run_command(words: &[OsString], link: Link) -> anyhow::Result<ExitCode> {
    use Signal::*;
    let mut command = std::process::Command::new(&words[0]);
    let tap = Tap::on_command(command.args(&words[1..]), &load::as_text(words), link)?;
    let mut child = command.spawn().with_context(|| format!("cannot run {}", load::shown(&words[0])))?;
    drop(command);

    // Blocked only now, or the command would inherit the mask.
    let forwarded = SigSet::from_iter([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM]);
    forwarded.thread_block()?;
    let (signals, pid) = (SignalFd::new(&forwarded)?, Pid::from_raw(child.id() as i32));
    std::thread::spawn(move || {
        while let Ok(Some(received)) = signals.read_signal() {
            let signal = Signal::try_from(received.ssi_signo as i32).ok();
            // A key on the terminal has signalled the command already.
            if received.ssi_code != nix::libc::SI_KERNEL || !matches!(signal, Some(SIGINT | SIGQUIT)) {
                let _ = kill(pid, signal);
            }
        }
    });
    let status = tap.run_until(|| peek_status(pid));
    let _ = child.try_wait();

    // A shell ends its loop only if we die of the signal as the command did.
    if let Some(signal) = status.signal().and_then(|signal| Signal::try_from(signal).ok()) {
        setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
        SigSet::from(signal).thread_unblock()?;
        raise(signal)?;
    }
    Ok(ExitCode::from(exit_code(status)))
}
