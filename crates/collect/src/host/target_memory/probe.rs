//! Finds huge pages by looking at one page of each slot that could hold one.
//!
//! `smaps` walks every page table under the target's mmap lock, which stalls a large server for
//! seconds. A probe holds that lock for about a microsecond.

use crate::host::files::Root;
use crate::host::process::PAGE_BYTES;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;

/// Beyond this many slots, evenly spaced ones stand for the rest.
const PROBES: u64 = 1024;
/// One call skips at most this much empty address space, so that it stays short.
const LONGEST_SKIP: u64 = 1 << 30;

/// `struct pm_scan_arg`.
#[repr(C)]
#[derive(Default)]
struct Scan {
    size: u64,
    flags: u64,
    start: u64,
    end: u64,
    walk_end: u64,
    regions: u64,
    region_count: u64,
    max_pages: u64,
    inverted: u64,
    required: u64,
    any_of: u64,
    returned: u64,
}

nix::ioctl_readwrite!(pagemap_scan, b'f', 16, Scan);

pub struct Prober {
    pagemap: File,
    /// `/proc/kpageflags`, for kernels before 6.7, which cannot scan.
    page_flags: Option<File>,
    slot_bytes: u64,
}

impl Prober {
    pub fn open(root: &Root, pid: u32, slot_bytes: u64) -> Result<Self, &'static str> {
        let pagemap = File::open(root.process(pid, "pagemap")).map_err(|_| crate::host::target::NOT_OURS)?;
        let mut prober = Self { pagemap, page_flags: None, slot_bytes };
        if prober.scan(0..*PAGE_BYTES).is_err() {
            let flags = File::open(root.path("proc/kpageflags"));
            prober.page_flags =
                Some(flags.map_err(|_| "before Linux 6.7, only root can see huge pages cheaply; use sudo")?);
        }
        Ok(prober)
    }

    /// The bytes of `ranges` that are in huge pages. `resident` is about how much of them is in
    /// memory, and `round` picks the slots that are probed where not all are.
    pub fn huge_bytes(&self, ranges: &[Range<u64>], resident: u64, round: u64) -> io::Result<u64> {
        let slots_in =
            |range: &Range<u64>| range.start.div_ceil(self.slot_bytes)..range.end / self.slot_bytes;
        let slots = || ranges.iter().map(slots_in).filter(|slots| !slots.is_empty());
        let mapped: u64 = slots().map(|slots| slots.end - slots.start).sum();
        // A scan jumps over what is not resident.
        let expected =
            if self.page_flags.is_some() { mapped / 4 } else { mapped.min(resident / self.slot_bytes) };
        // Odd, so as not to fall in step with the regular layout of arenas and stacks.
        let step = expected.div_ceil(PROBES) | 1;
        let on_grid = |slot: u64| (slot + round % step).next_multiple_of(step) - round % step;
        let mut huge = 0;
        for slots in slots() {
            let mut slot = on_grid(slots.start);
            while slot < slots.end {
                let start = slot * self.slot_bytes;
                let end = (slots.end * self.slot_bytes).min(start + LONGEST_SKIP);
                let (address, is_huge) = match &self.page_flags {
                    Some(flags) => (start, self.is_flagged_huge(flags, start)?),
                    None => self.scan(start..end)?.unwrap_or((end - 1, false)),
                };
                let found = address / self.slot_bytes;
                huge += u64::from(is_huge && on_grid(found) == found);
                slot = on_grid(found + 1);
            }
        }
        Ok(huge * step * self.slot_bytes)
    }

    /// The address of the first resident page, and whether it is part of a huge one.
    fn scan(&self, addresses: Range<u64>) -> io::Result<Option<(u64, bool)>> {
        const PRESENT: u64 = 1 << 3;
        const ZERO_PAGE: u64 = 1 << 5;
        const HUGE: u64 = 1 << 6;
        // `struct page_region`: start, end and categories.
        let mut region = [0u64; 3];
        let mut scan = Scan {
            size: size_of::<Scan>() as u64,
            start: addresses.start,
            end: addresses.end,
            regions: region.as_mut_ptr() as u64,
            region_count: 1,
            max_pages: 1,
            required: PRESENT,
            returned: HUGE | ZERO_PAGE,
            ..Scan::default()
        };
        // SAFETY: `scan` is what this ioctl takes, and it writes at most the one region.
        let found = unsafe { pagemap_scan(self.pagemap.as_raw_fd(), &raw mut scan) }?;
        Ok((found > 0).then_some((region[0], region[2] == HUGE)))
    }

    fn is_flagged_huge(&self, page_flags: &File, address: u64) -> io::Result<bool> {
        const PRESENT: u64 = 1 << 63;
        const FRAME: u64 = (1 << 55) - 1;
        const THP: u64 = 1 << 22;
        const ZERO_PAGE: u64 = 1 << 24;
        let entry = |file: &File, index: u64| {
            let mut bytes = [0; 8];
            file.read_exact_at(&mut bytes, index * 8).map(|()| u64::from_ne_bytes(bytes))
        };
        let page = entry(&self.pagemap, address / *PAGE_BYTES)?;
        let is_aligned = ((page & FRAME) * *PAGE_BYTES).is_multiple_of(self.slot_bytes);
        Ok(page & PRESENT != 0 && is_aligned && entry(page_flags, page & FRAME)? & (THP | ZERO_PAGE) == THP)
    }
}
