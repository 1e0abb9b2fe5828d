//! The kernel's table of wait sites: what it says of each, and what the agent teaches it.

use super::estimate::Role;
use super::reclaim::Prices;
use crate::mapped::{Field, Mapped, field};
use anyhow::Context;
use aya::maps::{HashMap, MapData, Stack};
use bytemuck::Zeroable;
use hostprof_bpf::sched::{self as bpf, CALLER_BYTES, CALLER_SLOTS, Control, EventSource};
use hostprof_known::databases::DATABASES;
use hostprof_recording::{Behind, Rival, Site, WaitKind};
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{Ordering, fence};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A site's first stack may be cut short, so this many are tried.
const MOST_LESSONS: u16 = 3;

/// The kernel's name for a site, which is not its number in a recording. Slots are used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SiteId {
    pub(super) slot: usize,
    pub(super) identity: u64,
}

pub struct Sites {
    table: Mapped<bpf::Site>,
    pub(super) control: Mapped<Control>,
    pub(super) capacity: usize,
    own_name: [u8; 16],
    /// No slot is freed while this is held.
    index: Mutex<Index>,
}

struct Index {
    by_identity: HashMap<MapData, u64, u32>,
    vacant: Stack<MapData, u32>,
}

/// What a stack teaches about its site.
pub struct Lesson<'a> {
    /// What those who wait for a thread that slept at the site are behind.
    pub behind: Option<Behind>,
    /// The offset from the stack pointer and the value of each return address. The kernel keeps later
    /// waits with these callers apart from waits with others.
    pub return_slots: &'a [(u32, u64)],
    /// Threads wait there for work, so they are in no statement.
    pub is_idle: bool,
    /// The stack was whole, so no other is needed.
    pub is_final: bool,
}

/// Where PostgreSQL's `my_wait_event_info` lies, from the start of a program's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WaitEventPointer {
    pub program: u32,
    pub offset: u32,
}

/// What it takes to name a site's lock and to judge its first stack.
pub struct SiteFacts {
    pub site: Site,
    /// The address of the static variable that holds the futex.
    pub lock: Option<u64>,
    pub wait_event: Option<u32>,
}

impl Sites {
    /// How many ranges of static data, and how many PostgreSQL programs, the kernel can be told of.
    pub const MOST_STATIC_RANGES: usize = bpf::STATIC_BOUNDS / 2 - 1;
    pub const MOST_WAIT_EVENT_POINTERS: usize = bpf::EVENT_SOURCES;

    pub(super) fn new(programs: &mut aya::Ebpf, capacity: usize) -> anyhow::Result<Self> {
        let mut map = |name| programs.take_map(name).with_context(|| format!("no map {name}"));
        let mut index = Index {
            by_identity: map("site_by_identity")?.try_into()?,
            vacant: map("vacant_slots")?.try_into()?,
        };
        (bpf::FIXED_SITES..capacity as u32).rev().try_for_each(|slot| index.vacant.push(&slot, 0))?;
        let (table, control) =
            (Mapped::new(programs, "sites", capacity)?, Mapped::new(programs, "control", 1)?);
        let own_name = padded(std::fs::read_to_string("/proc/self/comm")?.trim_end());
        let sites = Self { table, control, capacity, own_name, index: Mutex::new(index) };
        for fixed in 0..bpf::FIXED_SITES as usize {
            sites.table.set(fixed, field!(bpf::Site, identity), fixed as u64);
            sites.table.set(fixed, field!(bpf::Site, key.kind), (fixed as u8).min(bpf::KIND_RIVAL));
            sites.table.set(fixed, field!(bpf::Site, behind), bpf::BEHIND_NOTHING);
            sites.table.set(fixed, field!(bpf::Site, state), bpf::SLOT_LIVE);
        }
        let prices = Prices::of_table(capacity);
        sites.control.set(0, field!(Control, free_sites), prices.free as u32);
        sites.control.set(0, field!(Control, sites_per_doubling), prices.per_doubling as u32);
        sites.control.set(0, field!(Control, sites_added), bpf::FIXED_SITES);
        sites.set_static_data(Vec::new());
        let clients = DATABASES.iter().flat_map(|database| database.clients);
        let names =
            BTreeSet::from_iter(clients.flat_map(|client| client.names.split_whitespace()).map(padded));
        let mut names = names.into_iter().map(u64::from_ne_bytes);
        sites.control.set(
            0,
            field!(Control, client_names),
            std::array::from_fn(|_| names.next().unwrap_or(0)),
        );
        Ok(sites)
    }

    fn index(&self) -> MutexGuard<'_, Index> {
        self.index.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The site that has this slot, live or retired.
    pub(super) fn tenant(&self, slot: usize) -> Option<SiteId> {
        let is_taken =
            slot < self.capacity && self.table.get(slot, field!(bpf::Site, state)) != bpf::SLOT_VACANT;
        fence(Ordering::Acquire);
        is_taken.then(|| SiteId { slot, identity: self.table.get(slot, field!(bpf::Site, identity)) })
    }

    /// False once the site has been freed.
    pub fn holds(&self, site: SiteId) -> bool {
        self.tenant(site.slot) == Some(site)
    }

    pub(super) fn in_use(&self) -> u32 {
        self.control.get(0, field!(Control, sites_added)).wrapping_sub(self.freed())
    }

    fn freed(&self) -> u32 {
        self.control.get(0, field!(Control, sites_freed))
    }

    /// The parent's slot, and the pool of its children that this site is in.
    pub(super) fn parent(&self, slot: usize) -> Option<(usize, usize)> {
        let split = self.table.get(slot, field!(bpf::Site, key.split));
        let pool = if split >= bpf::FIRST_GROUP_SPLIT { bpf::POOL_GROUPS } else { bpf::POOL_SUBJECTS };
        (split != 0).then(|| (self.table.get(slot, field!(bpf::Site, parent)).into(), pool))
    }

    /// Keeps searches from finding the site.
    pub(super) fn retire(&self, site: SiteId) {
        let by_identity = &mut self.index().by_identity;
        if by_identity.get(&site.identity, 0).is_ok_and(|slot| slot as usize == site.slot) {
            by_identity.remove(&site.identity).expect("only we remove sites");
        }
        self.table.set(site.slot, field!(bpf::Site, state), bpf::SLOT_RETIRED);
        if let Some((parent, pool)) = self.parent(site.slot) {
            let retired = || field!(bpf::Site, children_retired).at(pool);
            self.table.set(parent, retired(), self.table.get(parent, retired()).wrapping_add(1));
        }
    }

    /// Hands a retired site's slot back to the kernel.
    pub(super) fn free(&self, slot: usize) {
        let mut index = self.index();
        self.table.set(slot, Field::new(0, |whole| whole), bpf::Site::zeroed());
        index.vacant.push(&(slot as u32), 0).expect("there is room for every slot");
        self.control.set(0, field!(Control, sites_freed), self.freed().wrapping_add(1));
    }

    pub(super) fn is_rival(&self, slot: usize) -> bool {
        self.table.get(slot, field!(bpf::Site, key.kind)) == bpf::KIND_RIVAL
    }

    pub(super) fn role(&self, slot: usize) -> Role {
        match (slot as u32, self.table.get(slot, field!(bpf::Site, key.kind))) {
            (bpf::SITE_CLIENT_QUEUED, _) => Role::ClientQueue,
            (bpf::SITE_POOLED, _) => Role::Other,
            (_, bpf::KIND_RIVAL) if self.table.get(slot, field!(bpf::Site, thread)) == self.own_name => {
                Role::OwnRival
            }
            (_, bpf::KIND_RIVAL) => Role::Rival,
            (_, bpf::KIND_COMPACTION | bpf::KIND_RECLAIM) => Role::Stall,
            _ => Role::Wait,
        }
    }

    /// While tracing is paused, the time on the kernel's clock at which it was.
    pub fn paused_at_ns(&self) -> Option<u64> {
        Some(self.control.get(0, field!(Control, paused_at))).filter(|ns| *ns != 0)
    }

    pub fn is_start(&self, site: SiteId) -> bool {
        self.table.get(site.slot, field!(bpf::Site, key.kind)) == bpf::KIND_START && self.holds(site)
    }

    pub fn awaits_lesson(&self, site: SiteId) -> bool {
        self.table.get(site.slot, field!(bpf::Site, lessons)) < MOST_LESSONS && self.holds(site)
    }

    /// None once the site has been freed.
    pub fn facts(&self, site: SiteId) -> Option<SiteFacts> {
        let _index = self.index();
        let raw = self.holds(site).then(|| self.table.whole(site.slot))?;
        // A file's site may be split again, by its callers.
        let mut lineage = std::iter::successors(Some(site.slot), |slot| Some(self.parent(*slot)?.0));
        let file = lineage.find_map(|slot| {
            Some(self.table.whole(slot))
                .filter(|it| matches!(it.key.split, bpf::SPLIT_FILE | bpf::SPLIT_DIRECTORY))
        });
        let site = Site {
            kind: wait_kind(raw.key.kind),
            process: text(&raw.process),
            thread: text(&raw.thread),
            uninterruptible: raw.key.flags & bpf::FLAG_UNINTERRUPTIBLE != 0,
            io_wait: raw.key.flags & bpf::FLAG_IO_WAIT != 0,
            in_flight: (raw.key.flags & (bpf::FLAG_IN_FLIGHT | bpf::FLAG_NONE_IN_FLIGHT) != 0)
                .then_some(raw.key.flags & bpf::FLAG_IN_FLIGHT != 0),
            file: file.map(|it| format!("{}/{}", text(&it.directory).trim_end_matches('/'), text(&it.file))),
            device: file.and_then(|it| device_name(it.device)),
        };
        let wait_event = (raw.key.wait_event != 0).then_some(raw.key.wait_event);
        Some(SiteFacts { site, lock: (raw.lock != 0).then_some(raw.lock), wait_event })
    }

    pub fn teach(&self, site: SiteId, lesson: &Lesson) {
        let (_index, slot) = (self.index(), site.slot);
        if !self.holds(site) {
            return;
        }
        let raw = self.table.whole(slot);
        let lessons = if lesson.is_final { MOST_LESSONS } else { raw.lessons + 1 };
        self.table.set(slot, field!(bpf::Site, lessons), lessons);
        self.table.set(slot, field!(bpf::Site, is_idle), lesson.is_idle.into());
        self.table.set(
            slot,
            field!(bpf::Site, behind),
            lesson.behind.map_or(bpf::BEHIND_NOTHING, |it| it as u8),
        );
        // A site with no depth takes waits from anywhere in the program.
        let splits = (raw.key.depth != 0 || matches!(raw.key.kind, bpf::KIND_FUTEX | bpf::KIND_FUTEX_BITSET))
            && raw.key.split != bpf::SPLIT_SAME_CALLERS
            && slot >= bpf::FIXED_SITES as usize;
        if splits && raw.callers.bytes == 0 {
            self.set_callers(slot, lesson.return_slots);
        }
    }

    pub fn is_idle(&self, site: SiteId) -> bool {
        self.holds(site) && self.table.get(site.slot, field!(bpf::Site, is_idle)) != 0
    }

    fn set_callers(&self, slot: usize, return_slots: &[(u32, u64)]) {
        let within_reach = return_slots.iter().take_while(|(offset, _)| *offset as usize + 8 <= CALLER_BYTES);
        let mut bytes = 0;
        for (frame, (offset, address)) in within_reach.take(CALLER_SLOTS).enumerate() {
            self.table.set(slot, field!(bpf::Site, callers.offsets).at(frame), *offset as u16);
            self.table.set(slot, field!(bpf::Site, callers.addresses).at(frame), *address);
            bytes = bytes.max(u64::from(*offset) + 8);
        }
        fence(Ordering::Release);
        self.table.set(slot, field!(bpf::Site, callers.bytes), bytes);
    }

    /// Sets where static variables lie, so that each static lock gets sites of its own.
    pub fn set_static_data(&self, mut ranges: Vec<Range<u64>>) {
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let overlaps = next.start <= kept.end;
            kept.end = kept.end.max(if overlaps { next.end } else { 0 });
            overlaps
        });
        ranges.truncate(Self::MOST_STATIC_RANGES);
        let mut bounds = ranges.iter().flat_map(|range| [range.start, range.end]);
        let bounds = std::array::from_fn(|_| bounds.next().unwrap_or(u64::MAX >> 1));
        self.control.set(0, field!(Control, static_bounds), bounds);
    }

    pub fn set_wait_event_pointers(&self, pointers: impl IntoIterator<Item = WaitEventPointer>) {
        let mut sources =
            pointers.into_iter().map(|it| EventSource { program: it.program, offset: it.offset });
        let sources = std::array::from_fn(|_| sources.next().unwrap_or(EventSource::zeroed()));
        self.control.set(0, field!(Control, event_sources), sources);
    }

    pub(super) fn rival(&self, slot: usize) -> Rival {
        let raw = self.table.whole(slot);
        let name = text(&raw.thread);
        match slot as u32 {
            bpf::SITE_TARGET_RIVAL => Rival::Target,
            bpf::SITE_IDLE_RIVAL => Rival::Idle,
            bpf::SITE_OTHER_RIVALS => Rival::Process("other processes".into()),
            _ if raw.key.flags & bpf::FLAG_CLIENT != 0 => Rival::Client(name),
            _ if raw.key.flags & bpf::FLAG_KERNEL_THREAD != 0 => {
                let family = name.split('/').next().unwrap_or_default();
                Rival::Kernel(family.trim_end_matches(|letter: char| letter.is_ascii_digit()).into())
            }
            _ => Rival::Process(name),
        }
    }
}

/// The start of a name, as the kernel keeps it.
fn padded<const N: usize>(name: &str) -> [u8; N] {
    std::array::from_fn(|index| name.as_bytes().get(index).copied().unwrap_or(0))
}

pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next().unwrap_or_default()).into_owned()
}

/// `device` is in the kernel's own encoding, with 20 bits of minor number.
fn device_name(device: u32) -> Option<String> {
    let link = std::fs::read_link(format!("/sys/dev/block/{}:{}", device >> 20, device & 0xf_ffff)).ok()?;
    Some(link.file_name()?.to_string_lossy().into_owned())
}

fn wait_kind(kind: u8) -> WaitKind {
    match kind {
        bpf::KIND_START => WaitKind::Start,
        bpf::KIND_FUTEX => WaitKind::Futex,
        bpf::KIND_FUTEX_BITSET => WaitKind::FutexBitset,
        bpf::KIND_POLL => WaitKind::Poll,
        bpf::KIND_RECEIVE => WaitKind::Receive,
        bpf::KIND_SEND => WaitKind::Send,
        bpf::KIND_FILE_READ => WaitKind::FileRead,
        bpf::KIND_FILE_WRITE => WaitKind::FileWrite,
        bpf::KIND_SYNC => WaitKind::Sync,
        bpf::KIND_AIO => WaitKind::Aio,
        bpf::KIND_SLEEP => WaitKind::Sleep,
        bpf::KIND_SYSTEM_LOCK => WaitKind::SystemLock,
        bpf::KIND_FAULT => WaitKind::Fault,
        bpf::KIND_MAPPING => WaitKind::Mapping,
        bpf::KIND_COMPACTION => WaitKind::Compaction,
        bpf::KIND_RECLAIM => WaitKind::Reclaim,
        bpf::KIND_STOPPED => WaitKind::Stopped,
        bpf::KIND_KERNEL_WORKER => WaitKind::KernelWorker,
        _ => WaitKind::Other,
    }
}

const _: () = {
    assert!(Behind::Sync as u8 == bpf::BEHIND_SYNC && Behind::Disk as u8 == bpf::BEHIND_DISK);
    assert!(Behind::Memory as u8 == bpf::BEHIND_MEMORY && Behind::Network as u8 == bpf::BEHIND_NETWORK);
    assert!(Behind::Runqueue as u8 == bpf::BEHIND_RUNQUEUE && Behind::Stopped as u8 == bpf::BEHIND_STOPPED);
    assert!(Behind::Peer as u8 == bpf::BEHIND_PEER && Behind::ALL.len() == bpf::BEHIND_COUNT);
};
