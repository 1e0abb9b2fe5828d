//! The kernel's table of wait sites: what it says of each, and what the agent teaches it.

use crate::mapped::{Mapped, field};
use hostprof_bpf::sched::{self as bpf, CALLER_BYTES, CALLER_SLOTS, Control, EventSource};
use hostprof_recording::{Behind, Entry, Rival, Site, WaitKind};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{Ordering, fence};

/// The kernel's number for a site, which is not its number in a recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SiteId(pub(super) usize);

pub struct Sites {
    table: Mapped<bpf::Site>,
    pub(super) control: Mapped<Control>,
    pub(super) capacity: usize,
}

/// What it takes to name a site's lock and to judge its first stack.
pub struct SiteFacts {
    pub site: Site,
    /// The address of the static variable that holds the futex.
    pub lock: Option<u64>,
    pub wait_event: Option<u32>,
}

impl Sites {
    pub(super) fn new(programs: &aya::Ebpf, capacity: usize) -> anyhow::Result<Self> {
        let table = Mapped::new(programs, "sites", capacity)?;
        let sites = Self { table, control: Mapped::new(programs, "control", 1)?, capacity };
        for fixed in 0..bpf::FIXED_SITES as usize {
            sites.table.set(fixed, field!(bpf::Site, key.kind), (fixed as u8).min(bpf::KIND_RIVAL));
            sites.table.set(fixed, field!(bpf::Site, behind), bpf::BEHIND_NOTHING);
            sites.table.set(fixed, field!(bpf::Site, ready), 1);
        }
        sites.set_static_data(Vec::new());
        Ok(sites)
    }

    pub(super) fn is_ready(&self, site: usize) -> bool {
        let ready = site < self.capacity && self.table.get(site, field!(bpf::Site, ready)) != 0;
        fence(Ordering::Acquire);
        ready
    }

    pub(super) fn is_rival(&self, site: usize) -> bool {
        self.table.get(site, field!(bpf::Site, key.kind)) == bpf::KIND_RIVAL
    }

    pub fn kind(&self, site: SiteId) -> WaitKind {
        wait_kind(self.table.get(site.0, field!(bpf::Site, key.kind)))
    }

    pub fn facts(&self, site: SiteId) -> SiteFacts {
        let raw = self.table.whole(site.0);
        let has_file = matches!(raw.key.split, bpf::SPLIT_FILE | bpf::SPLIT_DIRECTORY);
        let directory = text(&raw.directory);
        let site = Site {
            kind: wait_kind(raw.key.kind),
            process: text(&raw.process),
            thread: text(&raw.thread),
            uninterruptible: raw.key.flags & bpf::FLAG_UNINTERRUPTIBLE != 0,
            io_wait: raw.key.flags & bpf::FLAG_IO_WAIT != 0,
            in_flight: None,
            file: has_file.then(|| format!("{}/{}", directory.trim_end_matches('/'), text(&raw.file))),
            device: has_file.then(|| device_name(raw.device)).flatten(),
        };
        let wait_event = (raw.key.wait_event != 0).then_some(raw.key.wait_event);
        SiteFacts { site, lock: (raw.lock != 0).then_some(raw.lock), wait_event }
    }

    /// Makes the kernel keep later waits with these callers apart from waits with others.
    /// `return_slots` are the offset from the stack pointer and the value of each return address.
    pub fn learn_callers(&self, site: SiteId, return_slots: &[(u32, u64)]) {
        let key = self.table.get(site.0, field!(bpf::Site, key));
        let splits = matches!(key.kind, bpf::KIND_FUTEX | bpf::KIND_FUTEX_BITSET)
            && key.split != bpf::SPLIT_SAME_CALLERS
            && site.0 >= bpf::FIXED_SITES as usize;
        let within_reach = return_slots.iter().take_while(|(offset, _)| *offset as usize + 8 <= CALLER_BYTES);
        let mut bytes = 0;
        for (slot, (offset, address)) in within_reach.take(if splits { CALLER_SLOTS } else { 0 }).enumerate()
        {
            self.table.set(site.0, field!(bpf::Site, callers.offsets).at(slot), *offset as u16);
            self.table.set(site.0, field!(bpf::Site, callers.addresses).at(slot), *address);
            bytes = bytes.max(u64::from(*offset) + 8);
        }
        fence(Ordering::Release);
        self.table.set(site.0, field!(bpf::Site, callers.bytes), bytes);
    }

    /// Sets what those who wait for a thread that slept at this site are behind.
    pub fn set_behind(&self, site: SiteId, behind: Option<Behind>) {
        self.table.set(site.0, field!(bpf::Site, behind), behind.map_or(bpf::BEHIND_NOTHING, |it| it as u8));
    }

    /// Sets where static variables lie, so that each static lock gets sites of its own.
    pub fn set_static_data(&self, mut ranges: Vec<Range<u64>>) {
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let overlaps = next.start <= kept.end;
            kept.end = kept.end.max(if overlaps { next.end } else { 0 });
            overlaps
        });
        ranges.truncate(bpf::STATIC_BOUNDS / 2 - 1);
        let mut bounds = ranges.iter().flat_map(|range| [range.start, range.end]);
        let bounds = std::array::from_fn(|_| bounds.next().unwrap_or(u64::MAX >> 1));
        self.control.set(0, field!(Control, static_bounds), bounds);
    }

    /// Sets the address of PostgreSQL's `my_wait_event_info` in one address space.
    pub fn set_wait_event_pointer(&self, address_space: u32, pointer: u64) {
        let slot = field!(Control, event_sources).at(address_space as usize % bpf::EVENT_SOURCES);
        self.control.set(0, slot, EventSource { space: address_space.into(), pointer });
    }

    fn rival(&self, site: usize) -> Rival {
        let raw = self.table.whole(site);
        let name = text(&raw.thread);
        match site as u32 {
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

/// Numbers sites and rivals in the order in which a recording first uses them.
#[derive(Default)]
pub struct Numbers {
    sites: HashMap<SiteId, u64>,
    rivals: HashMap<SiteId, u64>,
}

impl Numbers {
    pub fn site(&mut self, sites: &Sites, site: SiteId, definitions: &mut Vec<Entry>) -> u64 {
        number(&mut self.sites, site, || definitions.push(Entry::Site(sites.facts(site).site)))
    }

    pub fn rival(&mut self, sites: &Sites, site: SiteId, definitions: &mut Vec<Entry>) -> u64 {
        number(&mut self.rivals, site, || definitions.push(Entry::Rival(sites.rival(site.0))))
    }
}

fn number(numbers: &mut HashMap<SiteId, u64>, site: SiteId, define: impl FnOnce()) -> u64 {
    let next = numbers.len() as u64;
    *numbers.entry(site).or_insert_with(|| {
        define();
        next
    })
}

fn text(bytes: &[u8]) -> String {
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
