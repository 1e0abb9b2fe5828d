//! The commands that put the system into a side's state.

use crate::output::Output;
use anyhow::Context;
use hostprof_analyze::results::{Break, BreakKind};
use hostprof_analyze::{Sides, Which};
use hostprof_recorder::{Signals, User, say};
use hostprof_recording::Failure;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;
use tokio::process::{Child, Command};
use tokio::time::{Instant, timeout_at};

pub const SIDE_VARIABLE: &str = "HOSTPROF_SIDE";
/// A command may take the time that the experiment has left, and at least this long.
const LEAST_PATIENCE: Duration = Duration::from_secs(60);
const SILENT_WAIT: Duration = Duration::from_secs(20);

pub struct Switches {
    commands: Option<Sides<OsString>>,
    user: User,
    output: Output,
    running: Option<Running>,
    /// The side whose command ran last, if it succeeded.
    pub state: Option<Which>,
    pub has_left_before: bool,
    has_explained: bool,
}

struct Running {
    side: Which,
    child: Child,
    started: Instant,
    deadline: Instant,
}

impl Switches {
    pub fn new(commands: Option<Sides<OsString>>) -> anyhow::Result<Self> {
        let (user, output) = (User::invoking()?, Output::new()?);
        Ok(Self {
            commands,
            user,
            output,
            running: None,
            state: None,
            has_left_before: false,
            has_explained: false,
        })
    }

    pub fn start(&mut self, side: Which, time_left: Duration) -> anyhow::Result<()> {
        let Some(commands) = &self.commands else { return Ok(()) };
        self.output.forget();
        let output = || self.output.file().try_clone();
        let mut command =
            Command::from(self.user.command(&[OsStr::new("/bin/sh"), "-c".as_ref(), &commands[side]]));
        // In a group of its own, Ctrl-C neither stops it halfway nor reaches a server that it has started.
        command.process_group(0).env(SIDE_VARIABLE, side.name());
        command.stdin(Stdio::null()).stdout(output()?).stderr(output()?);
        let (child, started) = (command.spawn().context("cannot run /bin/sh")?, Instant::now());
        self.running =
            Some(Running { side, child, started, deadline: started + time_left.max(LEAST_PATIENCE) });
        self.state = None;
        self.has_left_before |= side == Which::After;
        Ok(())
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// Waits for the command that is running, if one is. Safe to cancel.
    pub async fn wait(&mut self) -> Result<(), Break> {
        let Some(Running { side, child, started, deadline }) = &mut self.running else { return Ok(()) };
        if !self.has_explained && timeout_at(*started + SILENT_WAIT, child.wait()).await.is_err() {
            self.has_explained = true;
            say(&format!(
                "waiting for the --{} command, which must end once the system is ready",
                side.name()
            ));
        }
        let failure = match timeout_at(*deadline, child.wait()).await {
            Ok(Ok(status)) if status.success() => {
                self.state = self.running.take().map(|running| running.side);
                return Ok(());
            }
            Ok(Ok(status)) => status
                .signal()
                .map(Failure::Signalled)
                .or(status.code().map(|code| Failure::Exited(code as u8))),
            _ => None,
        };
        Err(self.give_up(failure))
    }

    /// As `wait`, but the user can end the command. Says whether a signal came meanwhile; the first of
    /// them, unless the experiment `is_ending` already, lets the command finish.
    pub async fn finish(&mut self, signals: &mut Signals, is_ending: bool) -> Result<bool, Break> {
        let mut is_interrupted = false;
        loop {
            tokio::select! {
                ended = self.wait() => return ended.map(|()| is_interrupted),
                _ = signals.wait() => {}
            }
            if std::mem::replace(&mut is_interrupted, true) || is_ending {
                return if self.is_running() { Err(self.give_up(None)) } else { Ok(true) };
            }
            say("waiting for the command to end; Ctrl-C again ends it");
        }
    }

    fn give_up(&mut self, failure: Option<Failure>) -> Break {
        let Running { side, child, .. } = self.running.take().expect("a command is running");
        if let Some(pid) = child.id() {
            let _ = killpg(Pid::from_raw(pid as i32), Signal::SIGTERM);
        }
        self.output.say_last_lines(&format!("the --{} command", side.name()));
        Break::of_side(side, BreakKind::SwitchFailed { failure })
    }
}
