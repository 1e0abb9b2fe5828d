//! Decides what one sleep, or one sample on a CPU, was.

use super::rules::{Meaning, Traits};
use super::{Class, wait_events};
use hostprof_recording::{Behind, Site, WaitKind};

/// A sleep, with the frames of its stack, innermost first.
pub struct Sleep<'a> {
    pub site: &'a Site,
    pub wait_event: Option<&'a str>,
    pub frames: &'a [Traits],
    /// The thread is one that serves requests in a server that the rules know.
    pub serves_requests: bool,
    /// Most of the site's waits were ended by a thread that had waited there too.
    pub takes_turns: bool,
}

impl Sleep<'_> {
    pub fn class(&self) -> Class {
        let site = self.site;
        let kernel = innermost(self.frames, &[Meaning::KernelMemory, Meaning::KernelDisk]);
        match site.kind {
            WaitKind::Stopped => Class::Stopped,
            WaitKind::Sync => Class::Fsync,
            WaitKind::Compaction | WaitKind::Reclaim => Class::Memory,
            _ if kernel == Some(Meaning::KernelMemory) && site.io_wait => Class::Memory,
            WaitKind::FileRead | WaitKind::FileWrite => Class::Disk,
            _ if kernel == Some(Meaning::KernelDisk) => Class::Disk,
            WaitKind::Aio if site.in_flight == Some(true) => Class::Disk,
            WaitKind::Aio if site.in_flight == Some(false) && !site.uninterruptible => {
                self.class_of_wait_event().unwrap_or(Class::Idle)
            }
            WaitKind::Aio if self.serves_requests || self.in_request() || site.uninterruptible => Class::Disk,
            WaitKind::Aio => self.class_of_wait_event().unwrap_or(Class::Idle),
            _ if site.io_wait => Class::Disk,
            WaitKind::KernelWorker if site.uninterruptible => Class::Disk,
            WaitKind::KernelWorker => Class::Idle,
            WaitKind::Fault | WaitKind::Mapping if in_allocator(self.frames) => Class::Allocator,
            WaitKind::Fault | WaitKind::Mapping => Class::Memory,
            _ if kernel.is_some() => Class::Memory,
            // PostgreSQL's own word tells a wait for a file's lock or journal from any other.
            _ if self.wait_event.is_some_and(|event| event.starts_with("IO:")) => {
                self.class_of_voluntary_sleep()
            }
            WaitKind::Start | WaitKind::Other => Class::Other,
            _ if site.uninterruptible => Class::Other,
            WaitKind::Send => Class::Network,
            WaitKind::SystemLock if self.wait_event.is_none() => Class::Lock,
            _ => self.class_of_voluntary_sleep(),
        }
    }

    fn class_of_voluntary_sleep(&self) -> Class {
        if let Some(class) = self.class_of_wait_event() {
            return class;
        }
        let mut user = self.frames.iter().filter(|frame| !frame.in_kernel);
        let awaits_event = user.clone().take(2).any(|frame| frame.means(Meaning::Condition));
        let kind = match self.site.kind {
            WaitKind::Futex if awaits_event => WaitKind::FutexBitset,
            kind => kind,
        };
        let on_futex = matches!(kind, WaitKind::Futex | WaitKind::FutexBitset);
        // An allocator's own background threads sleep on condition variables.
        if in_allocator(self.frames)
            && (kind == WaitKind::Futex || has_callers_outside_libraries(self.frames))
        {
            return Class::Allocator;
        }
        if user.find(|frame| !frame.means(Meaning::Primitive)).is_some_and(|it| it.means(Meaning::Parking)) {
            return Class::Idle;
        }
        if kind == WaitKind::Poll && any(self.frames, Meaning::Sending) {
            return Class::Network;
        }
        let deciding = [Meaning::Lock, Meaning::Idle, Meaning::Network, Meaning::Disk, Meaning::Other];
        match innermost(self.frames, &deciding) {
            Some(Meaning::Lock) => Class::Lock,
            Some(Meaning::Network) => Class::Network,
            Some(Meaning::Disk) => Class::Disk,
            Some(Meaning::Other) => Class::Other,
            Some(_) => Class::Idle,
            None if kind == WaitKind::Futex || (on_futex && (self.in_request() || self.takes_turns)) => {
                Class::Lock
            }
            None if kind == WaitKind::Sleep && self.in_request() => Class::Other,
            None => Class::Idle,
        }
    }

    fn class_of_wait_event(&self) -> Option<Class> {
        wait_events::class_of(self.wait_event?, self.serves_requests || self.in_request())
    }

    fn in_request(&self) -> bool {
        any(self.frames, Meaning::Request) && !any(self.frames, Meaning::Background)
    }
}

/// The class of a sleep as far as one stack tells it. Frames are module and function.
pub fn class_at<'a>(
    site: &Site,
    wait_event: Option<&str>,
    frames: impl Iterator<Item = (&'a str, Option<&'a str>)>,
) -> Class {
    let frames: Vec<_> = frames.map(|(module, function)| Traits::of(module, function)).collect();
    Sleep { site, wait_event, frames: &frames, serves_requests: false, takes_turns: false }.class()
}

/// What a thread that waits for one asleep at this site is behind.
pub fn holdup_at<'a>(
    site: &Site,
    wait_event: Option<&str>,
    frames: impl Iterator<Item = (&'a str, Option<&'a str>)>,
) -> Option<Behind> {
    // A reaper of I/O is idle, and yet the thread that it wakes has waited for the disk.
    if site.kind == WaitKind::Aio {
        return Some(Behind::Disk);
    }
    match class_at(site, wait_event, frames) {
        Class::Fsync => Some(Behind::Sync),
        Class::Disk => Some(Behind::Disk),
        Class::Memory => Some(Behind::Memory),
        Class::Allocator => Some(Behind::Allocator),
        Class::Network => Some(Behind::Network),
        Class::Stopped => Some(Behind::Stopped),
        _ => None,
    }
}

/// What a sleep was for, where the stack or the wait event says more than the class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// The statement asked to sleep.
    Sleep,
    /// A replica has yet to confirm a commit.
    Replica,
    MakingRoom,
    /// A replica commits what it is sent.
    Replay,
    Commit,
}

impl Purpose {
    pub fn of(frames: &[Traits], wait_event: Option<&str>, class: Class) -> Option<Self> {
        match (class, wait_event) {
            (Class::Other, Some("Timeout:PgSleep")) => Some(Self::Sleep),
            (Class::Other, _) if any(frames, Meaning::Other) => Some(Self::Sleep),
            (Class::Network, Some("IPC:SyncRep")) => Some(Self::Replica),
            (Class::Network, _) => any(frames, Meaning::Network).then_some(Self::Replica),
            _ if any(frames, Meaning::MakingRoom) => Some(Self::MakingRoom),
            _ if any(frames, Meaning::Replay) => Some(Self::Replay),
            _ => any(frames, Meaning::Commit).then_some(Self::Commit),
        }
    }
}

/// The allocator is among the library frames at the top of the stack. One further out has called
/// back into the program, or is a wrapper of the program's own.
pub fn in_allocator(frames: &[Traits]) -> bool {
    let mut user = frames.iter().filter(|frame| !frame.in_kernel);
    let is_plumbing =
        |frame: &&Traits| frame.means(Meaning::Primitive) || frame.means(Meaning::AllocatorLock);
    let decisive = user.find(|frame| frame.means(Meaning::Allocator) || !is_plumbing(frame));
    decisive.is_some_and(|frame| frame.means(Meaning::Allocator))
}

fn has_callers_outside_libraries(frames: &[Traits]) -> bool {
    let is_library = |frame: &Traits| frame.means(Meaning::Allocator) || frame.means(Meaning::Primitive);
    frames.iter().any(|frame| !frame.in_kernel && !is_library(frame))
}

pub fn any(frames: &[Traits], meaning: Meaning) -> bool {
    frames.iter().any(|frame| frame.means(meaning))
}

pub fn innermost(frames: &[Traits], meanings: &[Meaning]) -> Option<Meaning> {
    frames.iter().find_map(|frame| meanings.iter().copied().find(|meaning| frame.means(*meaning)))
}
