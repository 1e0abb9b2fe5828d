//! Passes a benchmark's output on, unchanged and first, and then reads it.

use super::clock::now_us;
use super::link::{Link, TAPPED_VARIABLE};
use super::status::failure;
use hostprof_feed::Live;
use hostprof_recording::Failure;
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::termios::{OutputFlags, SetArg, tcgetattr, tcsetattr};
use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

/// Output, and its end, wake the tap at once. Each other look takes a CPU from the benchmark.
const LOOK_EVERY_MS: u8 = 250;
const LOOK_AFTER_OUTPUT_MS: u8 = 20;
const MOST_COMPLAINTS: usize = 5;

pub struct Tap {
    streams: Vec<Channel>,
    /// Empty for a pipe.
    command: Vec<String>,
    live: Live,
    link: Link,
    complaints: usize,
    buffer: Vec<u8>,
}

struct Channel {
    number: usize,
    from: File,
    to: File,
}

fn duplicate(descriptor: impl AsFd) -> io::Result<File> {
    Ok(descriptor.as_fd().try_clone_to_owned()?.into())
}

impl Tap {
    fn new(streams: Vec<Channel>, command: &[String], link: Link) -> Self {
        Self {
            streams,
            command: command.to_vec(),
            live: Live::new(command, now_us()),
            link,
            complaints: 0,
            buffer: vec![0; 1 << 16],
        }
    }

    pub fn on_stdin(link: Link) -> io::Result<Self> {
        Ok(Self::new(
            vec![Channel { number: 0, from: duplicate(io::stdin())?, to: duplicate(io::stdout())? }],
            &[],
            link,
        ))
    }

    /// Sets the output of `command`, which must be dropped once it has been spawned.
    pub fn on_command(command: &mut Command, words: &[String], link: Link) -> io::Result<Self> {
        Self::between(command, [io::stdout().as_fd(), io::stderr().as_fd()], words, link)
    }

    /// The same, with its standard output and error passed on to `outputs`.
    pub(super) fn between(
        command: &mut Command,
        outputs: [BorrowedFd; 2],
        words: &[String],
        link: Link,
    ) -> io::Result<Self> {
        let (stdout, stderr) = (duplicate(outputs[0])?, duplicate(outputs[1])?);
        let identity = |file: &File| file.metadata().map(|found| (found.dev(), found.ino()));
        let is_shared = identity(&stdout)? == identity(&stderr)?;
        let (from, theirs) = channel_like(&stdout)?;
        let mut streams = vec![Channel { number: 0, from, to: stdout }];
        // Through one channel, the lines of both keep their order.
        if is_shared {
            command.stderr(theirs.try_clone()?);
        } else {
            let (from, theirs) = channel_like(&stderr)?;
            streams.push(Channel { number: 1, from, to: stderr });
            command.stderr(theirs);
        }
        command.stdout(theirs).env(TAPPED_VARIABLE, "1");
        Ok(Self::new(streams, words, link))
    }

    pub fn run_to_end_of_input(mut self) {
        while !self.streams.is_empty() {
            self.pass_on(LOOK_EVERY_MS);
        }
        self.finish(None);
    }

    /// `exited` is asked often whether the command has ended.
    pub fn run_until(mut self, mut exited: impl FnMut() -> Option<ExitStatus>) -> ExitStatus {
        let status = loop {
            // With its output closed, a command is about to end, or else goes on in silence.
            let was_open = !self.streams.is_empty();
            self.pass_on(if was_open { LOOK_EVERY_MS } else { LOOK_AFTER_OUTPUT_MS });
            if was_open && self.streams.is_empty() {
                self.pass_on(2);
            }
            if let Some(status) = exited() {
                break status;
            }
        };
        let deadline = Instant::now() + Duration::from_secs(1);
        while !self.streams.is_empty() && self.pass_on(20) && Instant::now() < deadline {}
        // What the command left running, such as a server, must not die of a closed pipe when we exit.
        for Channel { from, to, .. } in self.streams.drain(..) {
            let _ = Command::new("cat").stdin(from).stdout(to).stderr(Stdio::null()).spawn();
        }
        let failure = failure(&self.command, status);
        self.finish(failure);
        status
    }

    /// Says whether anything arrived.
    fn pass_on(&mut self, timeout_ms: u8) -> bool {
        let mut waits: Vec<_> =
            self.streams.iter().map(|stream| PollFd::new(stream.from.as_fd(), PollFlags::POLLIN)).collect();
        let _ = poll(&mut waits, timeout_ms);
        let ready: Vec<_> = waits.iter().map(|wait| wait.any().unwrap_or(true)).collect();
        let (mut events, mut is_ready) = (Vec::new(), ready.iter().rev());
        // Tools report on stderr and sum up on stdout, and a report read after its summary would
        // be taken for another generator's. So stderr is polled last and read first.
        self.streams.reverse();
        self.streams.retain_mut(|stream| {
            if is_ready.next() != Some(&true) {
                return true;
            }
            let length = match stream.from.read(&mut self.buffer) {
                Err(error) if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock) => {
                    return true;
                }
                // A terminal shows its end as an error.
                other => other.unwrap_or(0),
            };
            let (bytes, arrived_us) = (&self.buffer[..length], now_us());
            // If our reader has gone, closing gives the benchmark the SIGPIPE that it would have got.
            let written = write_waiting(&mut stream.to, bytes);
            let has_reader = written.as_ref().err().is_none_or(|error| error.kind() != ErrorKind::BrokenPipe);
            if let Some(error) = written.err().filter(|_| has_reader && self.complaints < MOST_COMPLAINTS) {
                self.complaints += 1;
                self.link.say(&format!("cannot pass the output on: {error}"));
            }
            events.extend(self.live.push(stream.number, bytes, arrived_us));
            length > 0 && has_reader
        });
        self.streams.reverse();
        self.link.send(events);
        self.complain(false);
        ready.contains(&true)
    }

    fn complain(&mut self, finished: bool) {
        if let Some(complaint) =
            self.live.complaint(now_us(), finished).filter(|_| self.complaints < MOST_COMPLAINTS)
        {
            self.complaints += 1;
            self.link.say(&complaint);
        }
    }

    fn finish(&mut self, failure: Option<Failure>) {
        self.link.send(self.live.finish(failure, now_us()));
        self.complain(true);
        self.link.close();
    }
}

/// A pipe, or a terminal in place of a terminal, so that the command buffers as it would without us.
fn channel_like(output: &File) -> io::Result<(File, OwnedFd)> {
    let terminal = output.is_terminal().then(|| terminal_like(output.as_fd()).ok()).flatten();
    let (ours, theirs) =
        terminal.map_or_else(|| io::pipe().map(|(ours, theirs)| (ours.into(), theirs.into())), Ok)?;
    Ok((ours.into(), theirs))
}

fn terminal_like(output: BorrowedFd) -> nix::Result<(OwnedFd, OwnedFd)> {
    let size = terminal_size::terminal_size_of(output);
    let size = size.map(|(width, height)| nix::pty::Winsize {
        ws_row: height.0,
        ws_col: width.0,
        ws_xpixel: 0,
        ws_ypixel: 0,
    });
    let pty = nix::pty::openpty(size.as_ref(), None)?;
    let mut modes = tcgetattr(output)?;
    modes.output_flags.remove(OutputFlags::OPOST);
    tcsetattr(&pty.slave, SetArg::TCSANOW, &modes)?;
    for end in [&pty.master, &pty.slave] {
        fcntl(end, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
    }
    Ok((pty.master, pty.slave))
}

/// `write_all`, also for an output that another program has made non-blocking.
fn write_waiting(to: &mut File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match to.write(bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(error) if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock) => {
                let _ = poll(&mut [PollFd::new(to.as_fd(), PollFlags::POLLOUT)], PollTimeout::NONE);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
