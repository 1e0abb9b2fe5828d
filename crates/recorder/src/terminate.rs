//! Ends the command of `record`, with all that it started.

use crate::feeds::Load;
use crate::processes::family;
use crate::stderr::say;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use procfs::process::Process;
use std::process::ExitStatus;
use std::time::{Duration, Instant};
use tokio::time::{sleep, sleep_until, timeout};

/// Ctrl-C reaches the command by itself. A signal sent to us alone is passed on after this long.
const SIGNAL_GRACE: Duration = Duration::from_millis(250);
const SILENT_WAIT: Duration = Duration::from_secs(1);
/// The time to write results and exit, before SIGKILL.
const KILL_AFTER: Duration = Duration::from_secs(10);

/// Waits for a load that outlives its recording. An error is the signal with which the user wants
/// it ended, by `deadline` or by `interrupt`.
pub async fn wait_for(
    load: &mut Load,
    deadline: Option<Instant>,
    interrupt: impl Future<Output = Signal>,
) -> Result<ExitStatus, Signal> {
    let explain = async {
        sleep(SILENT_WAIT).await;
        say("waiting for the command to end; Ctrl-C ends it");
        std::future::pending().await
    };
    tokio::select! {
        biased;
        status = load.wait() => Ok(status),
        () = sleep_until(deadline.unwrap_or_else(Instant::now).into()), if deadline.is_some() => Err(Signal::SIGTERM),
        signal = interrupt => Err(signal),
        never = explain => never,
    }
}

/// Signals the descendants too, since a script does not pass signals on to its benchmark. Kills
/// those that are left after a while, or once `impatient` is done.
pub async fn terminate(load: &mut Load, signal: Signal, impatient: impl Future) {
    if timeout(SIGNAL_GRACE, load.wait()).await.is_ok() {
        return;
    }
    let signalled = family(load.pid());
    send(signal, &signalled);
    let have_exited = async |patience| {
        let deadline = Instant::now() + patience;
        while signalled.iter().any(Process::is_alive) && Instant::now() < deadline {
            sleep(Duration::from_millis(20)).await;
        }
        !signalled.iter().any(Process::is_alive)
    };
    let wait = async {
        have_exited(SILENT_WAIT).await || {
            let limit = KILL_AFTER.as_secs();
            say(&format!(
                "the command has not ended on {signal}; it is killed after {limit} s, or on Ctrl-C"
            ));
            have_exited(KILL_AFTER - SILENT_WAIT).await
        }
    };
    let has_ended = tokio::select! { has_ended = wait => has_ended, _ = impatient => false };
    if !has_ended {
        send(Signal::SIGKILL, &family(load.pid()));
        send(Signal::SIGKILL, &signalled);
        say("killed the command");
    }
    // A command that has become another user may be beyond our signals.
    let _ = timeout(KILL_AFTER, load.wait()).await;
}

fn send(signal: Signal, processes: &[Process]) {
    for process in processes.iter().filter(|process| process.is_alive()) {
        let _ = kill(Pid::from_raw(process.pid), signal);
    }
}
