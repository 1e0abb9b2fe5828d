//! The stacks that the kernel copies out.

use super::sites::{SiteId, text};
use super::statements::StatementSample;
use anyhow::Context;
use aya::maps::{MapData, RingBuf};
use hostprof_bpf::sched::{self as bpf, Event, STACK_BYTES, Sample};
use hostprof_bpf::statements::StatementHead;
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;
use std::io::IoSliceMut;
use std::os::fd::{AsFd, BorrowedFd};

pub struct Samples {
    ring: RingBuf<MapData>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The thread goes to sleep at the site.
    Wait,
    /// It went to sleep there while it was not traced.
    EarlierWait,
    /// It ends another's wait at the site.
    Waker,
    /// It is on a CPU, and last slept at the site.
    Cpu,
}

pub struct Stack<'a> {
    pub purpose: Purpose,
    pub site: SiteId,
    pub thread: u64,
    pub pid: u32,
    pub address_space: u32,
    /// Equal in all processes that run one program, wherever its code starts.
    pub program: u32,
    pub code_start: u64,
    /// 0 if the thread has no user stack.
    pub ip: u64,
    pub sp: u64,
    pub fp: u64,
    pub lr: u64,
    /// From the stack pointer up.
    pub bytes: &'a [u8],
    /// Innermost first.
    pub kernel: &'a [u64],
}

/// A process is about to map a library. Its earlier stacks have been handed over, and no later one.
pub struct Library {
    pub pid: u32,
    pub address_space: u32,
    pub range: std::ops::Range<u64>,
    pub inode: u64,
    /// The start of the file's name.
    pub name: String,
}

pub enum Record<'a> {
    Stack(Stack<'a>),
    Library(Library),
    Statement(StatementSample<'a>),
    /// The wait that was last sampled in this thread has ended.
    WaitEnd {
        thread: u64,
        nanoseconds: u64,
    },
}

impl Samples {
    pub(super) fn new(programs: &mut aya::Ebpf) -> anyhow::Result<Self> {
        Ok(Self { ring: programs.take_map("events").context("no ring of events")?.try_into()? })
    }

    /// Hands over the oldest record. False if there is none.
    pub fn take(&mut self, receive: impl FnOnce(Record)) -> bool {
        let Some(record) = self.ring.next() else { return false };
        if record.starts_with(&bpf::EVENT_LIBRARY.to_ne_bytes()) {
            let bpf::Library { pid, space, start, length, inode, name, .. } = *bytemuck::from_bytes(&record);
            let range = start..start.saturating_add(length);
            receive(Record::Library(Library { pid, address_space: space, range, inode, name: text(&name) }));
            return true;
        }
        if record.starts_with(&bpf::EVENT_STATEMENT.to_ne_bytes()) {
            let head: &StatementHead = bytemuck::from_bytes(&record[..size_of::<StatementHead>()]);
            if !has_run(head.tid, head.runs) {
                receive(Record::Statement(StatementSample::parse(&record)));
            }
            return true;
        }
        let event: &Event = bytemuck::from_bytes(&record[..size_of::<Event>()]);
        let purpose = match event.tag {
            bpf::EVENT_WAIT => Purpose::Wait,
            bpf::EVENT_WAKER => Purpose::Waker,
            bpf::EVENT_CPU => Purpose::Cpu,
            bpf::EVENT_SEED => Purpose::EarlierWait,
            _ => {
                receive(Record::WaitEnd { thread: event.thread, nanoseconds: event.amount });
                return true;
            }
        };
        let fetched;
        let (kernel, bytes): (&[u64], &[u8]) = if purpose == Purpose::EarlierWait {
            fetched = fetch_stack(event);
            if has_run(event.tid, event.runs) {
                return true;
            }
            (&[], &fetched)
        } else {
            let (sample, bytes) = record.split_at(size_of::<Sample>());
            (&bytemuck::from_bytes::<Sample>(sample).kernel[..event.kernel_frames.into()], bytes)
        };
        let Event { thread, pid, space: address_space, program, code_start, ip, sp, fp, lr, .. } = *event;
        let site = SiteId { slot: event.slot as usize, identity: event.identity };
        receive(Record::Stack(Stack {
            purpose,
            site,
            thread,
            pid,
            address_space,
            program,
            code_start,
            ip,
            sp,
            fp,
            lr,
            bytes,
            kernel,
        }));
        true
    }
}

/// Readable when a site has its first stack or the ring is filling. Other records make no signal.
impl AsFd for Samples {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.ring.as_fd()
    }
}

/// Whether a thread has had a CPU since it had had `runs` of them. False if that number is 0.
fn has_run(tid: u32, runs: u64) -> bool {
    let now = || {
        std::fs::read_to_string(format!("/proc/{tid}/schedstat"))
            .ok()?
            .split_whitespace()
            .nth(2)?
            .parse()
            .ok()
    };
    runs != 0 && now() != Some(runs)
}

/// Empty if it cannot be read, which leaves the stack incomplete.
fn fetch_stack(event: &Event) -> Vec<u8> {
    let len = if event.amount == 0 { STACK_BYTES } else { STACK_BYTES.min(event.amount as usize) };
    let mut bytes = vec![0; len];
    let remote = [RemoteIoVec { base: event.sp as usize, len }];
    let read = process_vm_readv(Pid::from_raw(event.tid as i32), &mut [IoSliceMut::new(&mut bytes)], &remote);
    bytes.truncate(read.unwrap_or(0));
    bytes
}
