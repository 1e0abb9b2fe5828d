//! The binaries seen so far, and the worker that answers questions about them.

use crate::channel::Channel;
use crate::debug_files::{self, open_regular, open_regular_under};
use crate::protocol::{BinaryId, Layout, Request, SUBCOMMAND};
use anyhow::{Context, Result};
use foldhash::HashMap;
use hostprof_recording::Module;
use rustix::net::{AddressFamily, SocketFlags, SocketType, socketpair, sockopt};
use rustix::process::{Pid, getpriority_process, setpriority_process};
use serde::de::DeserializeOwned;
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(5);
/// The worker may have died of something else, so a file gets a second chance.
const ATTEMPTS: usize = 2;
/// Well under the usual limit of 1,024 descriptors.
const MAX_OPEN_FILES: usize = 512;

struct Worker {
    process: Child,
    channel: Channel,
    /// The binaries that it has opened, and whether their debug files were looked for.
    opened: HashMap<BinaryId, bool>,
}

impl Worker {
    fn start(program: &Path) -> Result<Self> {
        let (ours, theirs) =
            socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
        sockopt::set_socket_timeout(&ours, sockopt::Timeout::Recv, Some(PATIENCE))?;
        let process = Command::new(program)
            .arg0("hostprof")
            .arg(SUBCOMMAND)
            .env_clear()
            .stdin(theirs)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Ctrl-C must not end it before the last stacks are named.
            .process_group(0)
            .spawn()?;
        // The caller waits for each answer, so on a saturated host both need its priority.
        let _ = getpriority_process(None)
            .and_then(|nice| setpriority_process(Some(Pid::from_child(&process)), nice));
        let mut worker = Self { process, channel: Channel::new(ours), opened: HashMap::default() };
        worker.channel.receive::<Result<(), String>>()?.0.map_err(anyhow::Error::msg)?;
        Ok(worker)
    }

    fn call<T: DeserializeOwned>(
        &mut self,
        id: BinaryId,
        request: Request,
        file: Option<&File>,
    ) -> Answer<T> {
        self.channel.send(&(id, request), file)?;
        Ok(self.channel.receive()?.0)
    }
}

/// The outer error is the worker's failure, the inner one its complaint about the file.
type Answer<T> = io::Result<Result<T, String>>;

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

struct Binary {
    path: PathBuf,
    /// Kept open, because the process that mapped it may have ended before it is parsed.
    file: Option<File>,
    /// The root directory of the process that last had it mapped.
    root: PathBuf,
    last_seen: u64,
    layout: Option<Layout>,
    avoid_debug_files: bool,
    /// Why it is skipped.
    fault: Option<String>,
}

/// Device, inode, size and time of change: a binary may be overwritten between two runs.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    File(u64, u64, u64, i64, i64),
    Path(PathBuf),
}

pub struct Binaries {
    program: PathBuf,
    worker: Option<Worker>,
    binaries: Vec<Binary>,
    ids: HashMap<Identity, BinaryId>,
    open_files: usize,
    clock: u64,
}

impl Binaries {
    pub fn start(program: &Path) -> Result<Self> {
        let (binaries, ids) = Default::default();
        let mut this = Self { program: program.into(), worker: None, binaries, ids, open_files: 0, clock: 0 };
        this.ensure_worker()?;
        Ok(this)
    }

    pub fn ensure_worker(&mut self) -> Result<()> {
        if self.worker.is_none() {
            let worker =
                Worker::start(&self.program).context("cannot start the process that reads symbols")?;
            self.worker = Some(worker);
        }
        Ok(())
    }

    pub fn worker_pid(&self) -> Option<u32> {
        self.worker.as_ref().map(|worker| worker.process.id())
    }

    /// Takes note of a binary, which is not parsed until something is asked about it.
    pub fn add(&mut self, path: &Path, root: &Path, file: io::Result<File>) -> BinaryId {
        let identity = match file.as_ref().map(File::metadata) {
            Ok(Ok(m)) if path.is_absolute() => {
                Identity::File(m.dev(), m.ino(), m.len(), m.mtime(), m.mtime_nsec())
            }
            _ => Identity::Path(path.into()),
        };
        if self.open_files >= MAX_OPEN_FILES {
            self.close_oldest();
        }
        let id = *self.ids.entry(identity).or_insert_with(|| {
            self.binaries.push(Binary {
                path: path.into(),
                file: None,
                root: PathBuf::new(),
                last_seen: 0,
                layout: None,
                avoid_debug_files: false,
                fault: file.as_ref().err().map(ToString::to_string),
            });
            self.binaries.len() as BinaryId - 1
        });
        self.clock += 1;
        let binary = &mut self.binaries[id as usize];
        (binary.root, binary.last_seen) = (root.into(), self.clock);
        if let (None, Ok(file)) = (&binary.file, file) {
            binary.file = Some(file);
            self.open_files += 1;
        }
        id
    }

    fn close_oldest(&mut self) {
        let mut open: Vec<_> = self.binaries.iter_mut().filter(|binary| binary.file.is_some()).collect();
        open.sort_unstable_by_key(|binary| binary.last_seen);
        open.iter_mut().take(MAX_OPEN_FILES / 4).for_each(|binary| binary.file = None);
        self.open_files -= MAX_OPEN_FILES / 4;
        // A worker never unmaps a binary, so only a new worker lets go of the closed ones.
        self.worker = None;
    }

    /// Whether it was closed to make room, and has to be added again.
    pub fn was_closed(&self, id: BinaryId) -> bool {
        let binary = &self.binaries[id as usize];
        binary.file.is_none() && binary.fault.is_none()
    }

    pub fn layout(&mut self, id: BinaryId) -> Option<&Layout> {
        if self.binaries[id as usize].layout.is_none() {
            self.attempt(id, |worker, binary| open(worker, id, binary));
        }
        self.binaries[id as usize].layout.as_ref()
    }

    pub fn module(&mut self, id: BinaryId) -> Module {
        let build_id = self.layout(id).and_then(|layout| layout.build_id.clone());
        Module { path: self.binaries[id as usize].path.to_string_lossy().into(), build_id }
    }

    /// None if the binary cannot be read.
    pub fn ask<T: DeserializeOwned>(&mut self, id: BinaryId, request: Request) -> Option<T> {
        self.attempt(id, |worker, binary| {
            if let Err(complaint) = open(worker, id, binary)? {
                return Ok(Err(complaint));
            }
            if worker.opened.insert(id, true) == Some(false) && !binary.avoid_debug_files {
                offer_debug_files(worker, id, binary).inspect_err(|_| binary.avoid_debug_files = true)?;
            }
            worker.call(id, request, None)
        })
    }

    fn attempt<T>(
        &mut self,
        id: BinaryId,
        work: impl Fn(&mut Worker, &mut Binary) -> Answer<T>,
    ) -> Option<T> {
        for attempt in 1..=ATTEMPTS {
            let binary = &self.binaries[id as usize];
            if binary.fault.is_some() || binary.file.is_none() {
                break;
            }
            self.ensure_worker().ok()?;
            let binary = &mut self.binaries[id as usize];
            match work(self.worker.as_mut()?, binary) {
                Ok(Ok(answer)) => return Some(answer),
                Ok(Err(complaint)) => binary.fault = Some(complaint),
                Err(error) => {
                    self.worker = None;
                    binary.fault = (attempt == ATTEMPTS).then(|| match error.kind() {
                        io::ErrorKind::WouldBlock => format!("reading it took over {} s", PATIENCE.as_secs()),
                        _ => "it is damaged, or needs too much memory to read".into(),
                    });
                }
            }
        }
        None
    }

    pub fn faults(&self) -> impl Iterator<Item = (&Path, &str)> {
        self.binaries.iter().filter_map(|binary| Some((binary.path.as_path(), binary.fault.as_deref()?)))
    }
}

fn open(worker: &mut Worker, id: BinaryId, binary: &mut Binary) -> Answer<()> {
    if worker.opened.contains_key(&id) {
        return Ok(Ok(()));
    }
    Ok(worker.call(id, Request::Open, binary.file.as_ref())?.map(|layout| {
        binary.layout = Some(layout);
        worker.opened.insert(id, false);
    }))
}

fn offer_debug_files(worker: &mut Worker, id: BinaryId, binary: &Binary) -> io::Result<()> {
    let Some(Layout { build_id, debug_link, .. }) = &binary.layout else { return Ok(()) };
    let usual = debug_files::candidates(&binary.path, build_id.as_deref(), debug_link.as_deref());
    let downloaded = build_id.as_deref().and_then(debug_files::in_debuginfod_cache);
    let in_target = usual.iter().map(|path| open_regular_under(&binary.root, path));
    let on_host = usual.iter().chain(&downloaded).map(open_regular);
    for file in in_target.chain(on_host).flatten() {
        if worker.call(id, Request::AddDebugFile, Some(&file))? == Ok(true) {
            break;
        }
    }
    Ok(())
}
