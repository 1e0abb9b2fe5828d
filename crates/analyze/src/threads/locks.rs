//! What kind of lock a sleep was for, and what to call it.

use super::classify::{any, innermost};
use super::profile::LockKind;
use super::rules::{Meaning, Traits};
use super::stacks::Stacks;

impl LockKind {
    /// Of one of PostgreSQL's wait events.
    pub fn of_wait_event(event: &str) -> Self {
        let event = event.to_ascii_lowercase();
        match event.split_once(':').unwrap_or((&event, "")) {
            // A row's lock is awaited by waiting for the transaction that holds it.
            ("lock", "tuple" | "transactionid" | "spectoken") => Self::Row,
            ("lock", "relation") => Self::Table,
            ("lock", "object") => Self::Metadata,
            ("lwlock", "walwrite" | "walinsert" | "walbufmapping") => Self::Log,
            ("lwlock" | "bufferpin" | "buffer", _)
            | ("lock", "extend" | "page")
            | ("timeout", "spindelay")
            | ("ipc", "btreepage" | "xactgroupupdate" | "procarraygroupupdate") => Self::Latch,
            _ => Self::Other,
        }
    }
}

/// A lock as one stack shows it.
pub struct StackLock {
    pub kind: LockKind,
    /// Where that says more than the name of a function would.
    pub name: Option<String>,
}

impl StackLock {
    /// `is_static` says that the lock lies in a static variable, which no page's or index's latch does.
    pub fn of(stacks: &Stacks, stack: u64, is_static: bool) -> Self {
        use Meaning::*;
        let frames = stacks.frames(stack);
        let named = |kind, name: &str| Self { kind, name: Some(name.into()) };
        match innermost(&frames, &[Latch, RowLock, TableLock, MetadataLock]) {
            // Whatever the thread sleeps on meanwhile, it cannot go on before the log does.
            _ if any(&frames, LogSpace) => named(LockKind::Log, "redo log space"),
            _ if any(&frames, LogFlush) => named(LockKind::Log, "redo group commit"),
            Some(RowLock) if !any(&frames, TableLock) => named(LockKind::Row, "row lock"),
            Some(RowLock | TableLock) => named(LockKind::Table, "table lock"),
            Some(MetadataLock) => named(LockKind::Metadata, "metadata lock"),
            Some(_) => Self { kind: LockKind::Latch, name: stand_in_latch(stacks, stack, is_static) },
            None if any(&frames, Commit) => Self { kind: LockKind::Log, name: None },
            None if is_bare_latch(&frames) => Self {
                kind: LockKind::Latch,
                name: stacks.lock_name(stack).map(|caller| format!("latch in {caller}")),
            },
            None => Self { kind: LockKind::Other, name: None },
        }
    }
}

/// The name of a latch whose own function has no symbol.
fn stand_in_latch(stacks: &Stacks, stack: u64, is_static: bool) -> Option<String> {
    let frames = stacks.numbered_frames(stack);
    let mut outwards = frames.skip_while(|(_, traits)| !traits.means(Meaning::Latch));
    outwards.next().filter(|(_, traits)| !traits.is_named)?;
    let (caller, traits) = outwards.find(|(frame, traits)| {
        stacks.recorded_name(*frame).is_some() && !traits.means(Meaning::Primitive)
    })?;
    Some(match traits.means(Meaning::Pages) && !is_static {
        true => "page or index latch".into(),
        false => format!("latch in {}", stacks.name(caller)),
    })
}

/// For recordings that have no stand-in names. Outside a commit, InnoDB calls futex itself only for latches.
fn is_bare_latch(frames: &[Traits]) -> bool {
    let mut user = frames.iter().filter(|frame| !frame.in_kernel);
    user.next().is_some_and(|frame| frame.means(Meaning::SystemCall))
        && user.next().is_some_and(|frame| !frame.is_named && frame.means(Meaning::BareLatch))
}

#[test]
fn wait_events_have_the_kind_of_their_lock() {
    for (event, kind) in [
        ("Lock:transactionid", LockKind::Row),
        ("Lock:relation", LockKind::Table),
        ("Lock:object", LockKind::Metadata),
        ("Lock:advisory", LockKind::Other),
        ("LWLock:BufferContent", LockKind::Latch),
        ("LWLock:WALWrite", LockKind::Log),
    ] {
        assert_eq!(LockKind::of_wait_event(event), kind, "{event}");
    }
}

#[test]
fn only_mariadbs_own_unnamed_futex_call_is_a_bare_latch() {
    let is_bare = |library, module, function| {
        is_bare_latch(&[Traits::of("libc.so.6", Some(library)), Traits::of(module, function)])
    };
    assert!(is_bare("syscall", "mariadbd", None));
    assert!(!is_bare("pthread_cond_timedwait", "mariadbd", None));
    assert!(!is_bare("syscall", "mariadbd", Some("my_getevents")));
    assert!(!is_bare("syscall", "mongod", None));
}
