//! From a sample to a numbered stack.

use crate::binaries::Binaries;
use crate::code_cache::CodeCache;
use crate::definitions::{Definitions, Function, UNKNOWN};
use crate::kernel::{KernelSymbols, is_tracing};
use crate::loads::{Library, Loads};
use crate::maps::{AddressSpace, live_thread};
use crate::postgres;
use crate::protocol::{BinaryId, Code, Postgres, Request, Symbol};
use crate::session::{self, Root, SessionLayout, Unrecognised};
use crate::step::{Registers, Rule, StackCopy, Step};
use anyhow::Result;
use foldhash::HashMap;
use hostprof_recording::{Entry, Module, Recording};
use lru::LruCache;
use std::fs::File;
use std::io::BufReader;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::Path;
use std::time::Instant;

/// The caches start again when they reach these sizes.
const MAX_ADDRESSES: usize = 100_000;
const MAX_PROCESSES: usize = 4096;
/// Past this many, the one that has gone longest without a sample is forgotten.
const MAX_ADDRESS_SPACES: NonZeroUsize = NonZeroUsize::new(1024).unwrap();

/// The module of code that no file holds.
const GENERATED: &str = "[jit]";

/// A thread's registers and stack at one moment.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sample<'a> {
    pub pid: u32,
    /// Equal for a process and its forks until they call exec.
    pub address_space: u64,
    /// 0 if the thread has no user part.
    pub ip: u64,
    pub sp: u64,
    pub fp: Option<u64>,
    /// The link register of arm64, or 0.
    pub lr: u64,
    /// The bytes from `sp` up.
    pub stack: &'a [u8],
    /// Innermost first.
    pub kernel: &'a [u64],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unwound {
    /// Its number in the recording.
    pub stack: u64,
    /// It reaches the thread's first function. Otherwise its root is in [`Module::UNKNOWN`].
    pub complete: bool,
    /// The offset from `sp` and the stored value of each return address, innermost first.
    pub return_slots: Vec<(u32, u64)>,
    /// Innermost first, so the kernel's come first.
    pub functions: Vec<Function>,
}

/// Numbers the stacks of one recording. Its methods block while a binary is read.
pub struct Symbolizer {
    pub(crate) binaries: Binaries,
    definitions: Definitions,
    spaces: LruCache<u64, AddressSpace>,
    loads: Loads,
    code: CodeCache,
    kernel_symbols: Option<KernelSymbols>,
    /// None for the frames of tracing.
    kernel_frames: HashMap<u64, Option<u32>>,
    postgres_of_binary: HashMap<BinaryId, Option<Postgres>>,
    postgres_of_process: HashMap<u32, BinaryId>,
}

impl Symbolizer {
    /// Starts the running program again as the worker.
    pub fn start() -> Result<Self> {
        Self::with_worker(Path::new("/proc/self/exe"))
    }

    /// `program` must call [`crate::worker::serve`] when given [`crate::worker::SUBCOMMAND`].
    pub fn with_worker(program: &Path) -> Result<Self> {
        Ok(Self {
            binaries: Binaries::start(program)?,
            definitions: Definitions::new(),
            spaces: LruCache::new(MAX_ADDRESS_SPACES),
            loads: Loads::new(),
            code: CodeCache::default(),
            kernel_symbols: None,
            kernel_frames: HashMap::default(),
            postgres_of_binary: HashMap::default(),
            postgres_of_process: HashMap::default(),
        })
    }

    /// Says that a process mapped a library after the samples unwound so far, and before the rest.
    pub fn note_library(&mut self, pid: u32, address_space: u64, library: Library) {
        self.loads.add(pid, address_space, library);
    }

    /// Fails only if no worker can be started any more.
    pub fn unwind(&mut self, sample: &Sample) -> Result<Unwound> {
        self.binaries.ensure_worker()?;
        let mut frames = Vec::with_capacity(64);
        let mut return_slots = Vec::with_capacity(32);
        for (depth, address) in sample.kernel.iter().enumerate().take(Recording::MAX_STACK_DEPTH / 2) {
            match self.kernel_frame(address.wrapping_sub(u64::from(depth > 0))) {
                Some(UNKNOWN) => {}
                Some(frame) => frames.push(frame),
                None => frames.clear(),
            }
        }
        let reached_root = match sample.ip {
            0 => !frames.is_empty(),
            _ => self.walk(sample, &mut frames, &mut return_slots).is_some(),
        };
        if !reached_root {
            frames.push(UNKNOWN);
        }
        let (stack, whole) = self.definitions.stack(&frames);
        let functions = frames.iter().map(|frame| self.definitions.function(*frame).clone()).collect();
        Ok(Unwound { stack: stack.into(), complete: reached_root && whole, return_slots, functions })
    }

    /// None if the walk ends before the root.
    fn walk(&mut self, sample: &Sample, frames: &mut Vec<u32>, slots: &mut Vec<(u32, u64)>) -> Option<()> {
        let Sample { pid, ip, sp, fp, lr, .. } = *sample;
        let space = self.spaces.get_or_insert_mut(sample.address_space, AddressSpace::default);
        let loads = self.loads.of(pid, sample.address_space);
        let stack = StackCopy { start: sp, bytes: sample.stack };
        let mut registers = Registers { ip, sp, fp, lr: (lr != 0).then_some(lr), interrupted: true };
        let mut slot = None;
        let now = Instant::now();
        while frames.len() < Recording::MAX_STACK_DEPTH - 1 {
            let address = registers.instruction();
            let mapping = match space.find(pid, loads, address, now) {
                Some(mapping) if !mapping.binary.is_some_and(|id| self.binaries.was_closed(id)) => mapping,
                _ => {
                    space.refresh(pid, Some(ip), &mut self.binaries);
                    space.find(pid, loads, address, now)?
                }
            };
            let (frame, rule) = match mapping.binary.map(|binary| (binary, mapping.file_offset(address))) {
                None => (self.definitions.frame(&made_up(GENERATED), 0, None)?, Rule::FramePointer),
                Some((binary, offset))
                    if let Some(code) = self.code.get(binary, offset, !registers.interrupted) =>
                {
                    code
                }
                Some((binary, file_offset)) => {
                    let in_file = mapping.bias(&mut self.binaries).map(|bias| address.wrapping_sub(bias));
                    let code = in_file.and_then(|address| self.binaries.ask(binary, Request::Code(address)));
                    let Code { function, rule, extent } = code.unwrap_or(Code {
                        function: Symbol { start: in_file.unwrap_or(file_offset), name: None },
                        rule: Rule::Unsupported,
                        extent: 0..0,
                    });
                    let module = self.binaries.module(binary);
                    let frame = self.definitions.frame(&module, function.start, function.name.as_deref())?;
                    if !self.binaries.was_closed(binary) {
                        let [before, after] = in_file
                            .filter(|address| extent.contains(address))
                            .map_or([0, 1], |address| [address - extent.start, extent.end - address]);
                        let offsets = file_offset.saturating_sub(before)..file_offset.saturating_add(after);
                        self.code.insert(binary, offsets, (frame, rule));
                    }
                    (frame, rule)
                }
            };
            frames.push(frame);
            slots.extend(slot);
            let Step::Caller(caller, offset) = registers.step(rule, &stack)? else { return Some(()) };
            slot = offset.map(|offset| (offset, caller.ip));
            registers = caller;
            if cfg!(target_arch = "aarch64") {
                registers.ip = space.without_signature(caller.ip);
            }
        }
        None
    }

    /// [`UNKNOWN`] if it has no name, and None if it is a function of the tracing itself.
    fn kernel_frame(&mut self, address: u64) -> Option<u32> {
        if let Some(frame) = self.kernel_frames.get(&address) {
            return *frame;
        }
        let symbols = self.kernel_symbols.get_or_insert_with(|| {
            let kallsyms = File::open("/proc/kallsyms").map(|file| BufReader::with_capacity(64 << 10, file));
            kallsyms.map(KernelSymbols::parse).unwrap_or_default()
        });
        let frame = match symbols.name(address) {
            Some(name) if is_tracing(name) => None,
            Some(name) => match self.definitions.frame(&made_up(Module::KERNEL), 0, Some(name)) {
                // It may ask again.
                None => return Some(UNKNOWN),
                frame => frame,
            },
            None => Some(UNKNOWN),
        };
        bounded(&mut self.kernel_frames, MAX_ADDRESSES).insert(address, frame);
        frame
    }

    /// The modules, frames and stacks that are new since the last call, to be written before
    /// anything that uses their numbers.
    pub fn take_definitions(&mut self) -> Vec<Entry> {
        self.definitions.take_new()
    }

    /// Whether so many stacks are defined that rare ones are cut short.
    pub fn is_full(&self) -> bool {
        self.definitions.is_full()
    }

    /// A sentence for each binary that could not be read. Stacks end where they enter one.
    pub fn skipped(&self) -> Vec<String> {
        let sentence = |(path, why): (&Path, _)| format!("Stacks end at {}: {why}.", path.display());
        self.binaries.faults().map(sentence).collect()
    }

    /// For adding the worker's cost to the recorder's own. It changes when the worker is restarted.
    pub fn worker_pid(&self) -> Option<u32> {
        self.binaries.worker_pid()
    }

    /// The frame of the static variable that holds an address. None for the heap and the stacks.
    pub fn variable(&mut self, pid: u32, address_space: u64, address: u64) -> Option<u64> {
        let space = self.spaces.get_or_insert_mut(address_space, AddressSpace::default);
        let find = |space: &AddressSpace, binaries: &mut Binaries| {
            statics(space, binaries).into_iter().find(|found| found.range.contains(&address))
        };
        let Static { binary, bias, .. } = find(space, &mut self.binaries).or_else(|| {
            space.refresh(pid, None, &mut self.binaries);
            find(space, &mut self.binaries)
        })?;
        let symbol: Symbol = self.binaries.ask(binary, Request::Variable(address.wrapping_sub(bias)))?;
        let module = self.binaries.module(binary);
        self.definitions.frame(&module, symbol.start, symbol.name.as_deref()).map(u64::from)
    }

    /// The data and bss of each binary that the process has loaded, in order of address.
    pub fn static_ranges(&mut self, pid: u32) -> Vec<Range<u64>> {
        let space = self.current_space(pid);
        statics(&space, &mut self.binaries).into_iter().map(|found| found.range).collect()
    }

    /// The address of PostgreSQL's `my_wait_event_info`, which points to the current wait event.
    pub fn postgres_wait_event_pointer(&mut self, pid: u32) -> Option<u64> {
        let (binary, bias) = self.find_postgres(pid)?;
        Some(self.postgres_of_binary[&binary].as_ref()?.wait_event_pointer?.wrapping_add(bias))
    }

    /// A wait event as `pg_stat_activity` names it, such as `LWLock:WALWrite`.
    pub fn postgres_wait_event(&mut self, pid: u32, event: u32) -> String {
        let known = self.postgres_of_process.get(&pid).copied();
        let server = match known.or_else(|| Some(self.find_postgres(pid)?.0)) {
            Some(binary) => self.postgres_of_binary[&binary].as_ref(),
            // The backend has gone. If we have seen only one server program, it ran that.
            None => match self.postgres_of_binary.values().flatten().collect::<Vec<_>>()[..] {
                [only] => Some(only),
                _ => None,
            },
        };
        postgres::wait_event_name(server.unwrap_or(&Postgres::default()), event)
    }

    fn find_postgres(&mut self, pid: u32) -> Option<(BinaryId, u64)> {
        let (binary, bias) = self.program(pid)?;
        let ask = || self.binaries.ask(binary, Request::Postgres).flatten();
        self.postgres_of_binary.entry(binary).or_insert_with(ask).as_ref()?;
        bounded(&mut self.postgres_of_process, MAX_PROCESSES).insert(pid, binary);
        Some((binary, bias))
    }

    /// None if the process is no MariaDB, MySQL, PostgreSQL, Redis or Valkey server.
    pub fn session_layout(&mut self, pid: u32) -> Option<Result<SessionLayout, Unrecognised>> {
        let (binary, bias) = self.program(pid)?;
        let mut answer: Result<SessionLayout, _> =
            self.binaries.ask::<Option<_>>(binary, Request::Sessions)??;
        for path in answer.iter_mut().flat_map(SessionLayout::paths) {
            // The worker has parsed a binary that we do not trust.
            if !(1..=session::Path::MAX_OFFSETS).contains(&path.offsets.len()) {
                return None;
            }
            if path.root == Root::Absolute {
                path.offsets[0] = path.offsets[0].wrapping_add_unsigned(bias);
            }
        }
        Some(answer)
    }

    /// The program that a process runs, and what was added to its addresses when it was loaded.
    fn program(&mut self, pid: u32) -> Option<(BinaryId, u64)> {
        let program = std::fs::read_link(format!("/proc/{}/exe", live_thread(pid))).ok()?;
        let space = self.current_space(pid);
        let mapping = space.mappings.iter().find(|mapping| mapping.is_of(&program))?;
        Some((mapping.binary?, mapping.bias(&mut self.binaries)?))
    }

    fn current_space(&mut self, pid: u32) -> AddressSpace {
        let mut space = AddressSpace::default();
        space.refresh(pid, None, &mut self.binaries);
        space
    }
}

struct Static {
    range: Range<u64>,
    binary: BinaryId,
    bias: u64,
}

fn statics(space: &AddressSpace, binaries: &mut Binaries) -> Vec<Static> {
    let mut found = Vec::new();
    for mapping in &space.mappings {
        let (Some(binary), Some(bias)) = (mapping.binary, mapping.bias(binaries)) else { continue };
        for range in binaries.layout(binary).iter().flat_map(|layout| &layout.writable) {
            let range = range.start.wrapping_add(bias)..range.end.wrapping_add(bias);
            found.push(Static { range, binary, bias });
        }
    }
    found.sort_by_key(|found| found.range.start);
    found.dedup_by_key(|found| found.range.start);
    found
}

fn made_up(name: &str) -> Module {
    Module { path: name.into(), build_id: None }
}

fn bounded<K, V>(cache: &mut HashMap<K, V>, limit: usize) -> &mut HashMap<K, V> {
    if cache.len() >= limit {
        cache.clear();
    }
    cache
}
