//! Follows a layout from user space, for a thread that was asleep before tracing began.

use super::{Path, Root, SessionLayout};
use std::fs::{self, File};
use std::os::unix::fs::FileExt;

/// What a thread's memory says of its session. The text holds literals, so it must never be stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Session {
    /// At most [`Session::MAX_TEXT_BYTES`]. Empty if the session has no statement to show.
    pub text: Vec<u8>,
    /// The session is idle, and the text is that of its last statement.
    pub is_last: bool,
    pub socket: Option<u32>,
}

impl Session {
    pub const MAX_TEXT_BYTES: usize = 4096;
}

impl SessionLayout {
    /// None if the thread serves no session, or did not sleep throughout the reading, which could
    /// have torn the text.
    pub fn read(&self, tid: u32, thread_pointer: u64) -> Option<Session> {
        let before = Sleep::of(tid)?;
        if self.text.root == Root::Absolute && !before.is_main_thread {
            return None;
        }
        let memory = Memory { file: File::open(format!("/proc/{tid}/mem")).ok()?, thread_pointer };
        let session = self.session(&memory)?;
        (Sleep::of(tid)? == before).then_some(session)
    }

    fn session(&self, memory: &Memory) -> Option<Session> {
        let slot = memory.follow(&self.text)?;
        if let Some(count) = &self.change_count {
            memory.number(count).filter(|count| count % 2 == 0)?;
        }
        let (text, is_last) = match memory.pointer(slot) {
            Some(start) => {
                let text = match self.has_length {
                    true => {
                        memory.bytes(start, u32::from_le_bytes(memory.array(slot.checked_add(8)?)?) as usize)
                    }
                    false => memory.string(start),
                };
                let state = self.running_state.as_ref();
                (text?, state.is_some_and(|(path, running)| memory.number(path) != Some(*running)))
            }
            None => (self.last_statement(memory).unwrap_or_default(), true),
        };
        let socket = self.socket.as_ref().and_then(|path| memory.number(path));
        Some(Session { text, is_last, socket: socket.filter(|socket| socket.cast_signed() >= 0) })
    }

    fn last_statement(&self, memory: &Memory) -> Option<Vec<u8>> {
        let start = memory.follow(self.last_text.as_ref()?)?;
        let text = match &self.last_length {
            Some(length) => memory.bytes(start, memory.number(length)? as usize)?,
            None => memory.string(start)?,
        };
        hostprof_statements::shape(self.dialect, &text, true).map(|_| text)
    }
}

/// One sleep of a thread. Only a thread itself changes its statement, and never sleeps while it does.
#[derive(PartialEq, Eq)]
struct Sleep {
    is_main_thread: bool,
    switches: (u64, u64),
}

impl Sleep {
    fn of(tid: u32) -> Option<Self> {
        let status = fs::read(format!("/proc/{tid}/status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        let number = |name| field(name)?.parse::<u64>().ok();
        field("State:").filter(|state| state.starts_with(['S', 'D']))?;
        Some(Self {
            is_main_thread: number("Tgid:")? == u64::from(tid),
            switches: (number("voluntary_ctxt_switches:")?, number("nonvoluntary_ctxt_switches:")?),
        })
    }
}

struct Memory {
    file: File,
    thread_pointer: u64,
}

impl Memory {
    fn follow(&self, path: &Path) -> Option<u64> {
        let root = if path.root == Root::ThreadPointer { self.thread_pointer } else { 0 };
        let (first, rest) = path.offsets.split_first()?;
        rest.iter().try_fold(root.wrapping_add_signed(*first), |address, offset| {
            Some(self.pointer(address)?.wrapping_add_signed(*offset))
        })
    }

    fn array<const N: usize>(&self, address: u64) -> Option<[u8; N]> {
        self.bytes(address, N)?.try_into().ok()
    }

    /// None if it is null.
    fn pointer(&self, address: u64) -> Option<u64> {
        self.array(address).map(u64::from_le_bytes).filter(|pointer| *pointer != 0)
    }

    fn number(&self, path: &Path) -> Option<u32> {
        self.array(self.follow(path)?).map(u32::from_le_bytes)
    }

    /// Fewer where the mapping ends.
    fn bytes(&self, address: u64, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length.min(Session::MAX_TEXT_BYTES)];
        let length = self.file.read_at(&mut bytes, address).ok()?;
        bytes.truncate(length);
        Some(bytes)
    }

    fn string(&self, address: u64) -> Option<Vec<u8>> {
        let mut bytes = self.bytes(address, Session::MAX_TEXT_BYTES)?;
        bytes.truncate(memchr::memchr(0, &bytes).unwrap_or(bytes.len()));
        Some(bytes)
    }
}
