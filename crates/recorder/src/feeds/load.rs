//! The command after `record --`.

use super::link::Link;
use super::origin::Enclosing;
use super::socket::SOCKET_VARIABLE;
use super::status::peek_status;
use super::tap::Tap;
use crate::user::User;
use anyhow::{Context, bail};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{Id, WaitPidFlag, waitid};
use nix::unistd::Pid;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus};
use std::sync::Arc;
use tokio::sync::watch;

/// The shell stops itself, and when it is continued becomes the command.
const HOLD: [&str; 4] = ["/bin/sh", "-c", r#"kill -STOP $$; exec "$@""#, "hostprof"];

/// How a load is started, where not as the user's shell would start it.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    pub variables: Vec<(&'static str, &'static str)>,
    /// Takes its standard output and error.
    pub output: Option<Arc<File>>,
}

/// It stays a zombie until dropped, so that its last figures can be read and its pid is not reused.
pub struct Load {
    child: Child,
    is_held: bool,
    status: watch::Receiver<Option<ExitStatus>>,
}

impl Load {
    pub(super) fn hold(
        words: &[OsString],
        surroundings: &Surroundings,
        chosen: Option<PathBuf>,
        own: (PathBuf, UnixStream),
        enclosing: Enclosing,
    ) -> anyhow::Result<Self> {
        check_exists(words.first().context("there is no command after --")?)?;
        let held: Vec<_> = HOLD.iter().map(OsString::from).chain(words.iter().cloned()).collect();
        let mut command = User::invoking()?.command(&held);
        // So that `hostprof-feed mark` in a script finds this recorder.
        command.envs(chosen.iter().map(|path| (SOCKET_VARIABLE, path)));
        command.env(Enclosing::VARIABLE, serde_json::to_string(&enclosing)?);
        command.envs(surroundings.variables.iter().copied());
        let link = Link::with_own_recorder(chosen, own, enclosing);
        let tap = match &surroundings.output {
            Some(file) => Tap::between(&mut command, [file.as_fd(); 2], &as_text(words), link)?,
            None => Tap::on_command(&mut command, &as_text(words), link)?,
        };
        let child = command.spawn().context("cannot run /bin/sh")?;
        drop(command);
        let pid = Pid::from_raw(child.id() as i32);
        waitid(Id::Pid(pid), WaitPidFlag::WSTOPPED | WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT)?;
        let (sender, status) = watch::channel(None);
        std::thread::spawn(move || sender.send(Some(tap.run_until(|| peek_status(pid)))));
        Ok(Self { child, is_held: true, status })
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn release(&mut self) {
        self.is_held = false;
        self.signal(Signal::SIGCONT);
    }

    pub fn signal(&self, signal: Signal) {
        let _ = kill(Pid::from_raw(self.pid() as i32), signal);
    }

    /// Waits until the command has ended and its output has been passed on. Safe to cancel.
    pub async fn wait(&mut self) -> ExitStatus {
        let status = self.status.wait_for(Option::is_some).await;
        status.ok().and_then(|status| *status).unwrap_or(ExitStatus::from_raw(2 << 8))
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        if self.is_held {
            self.signal(Signal::SIGKILL);
        }
        let _ = self.child.try_wait();
    }
}

/// A program's name for a message. By mistake it may be a whole command, or `PGPASSWORD=...`.
pub fn shown(program: &OsStr) -> String {
    hostprof_recording::redact::command(&[program.to_string_lossy().into_owned()]).concat()
}

/// The shell would notice a missing program only after the recording has begun.
pub fn check_exists(program: &OsStr) -> anyhow::Result<()> {
    let name = shown(program);
    if program.as_encoded_bytes().contains(&b'/') {
        Path::new(program).metadata().with_context(|| format!("cannot run {name}"))?;
    } else if std::env::var_os("PATH")
        .is_some_and(|path| !std::env::split_paths(&path).any(|directory| directory.join(program).is_file()))
    {
        let sudo = if std::env::var_os("SUDO_UID").is_some() { ", which sudo resets" } else { "" };
        bail!("cannot run {name}: it is not in PATH{sudo}; give its full path");
    }
    Ok(())
}

pub fn as_text(words: &[OsString]) -> Vec<String> {
    words.iter().map(|word| word.to_string_lossy().into_owned()).collect()
}
