//! The target's memory, and how much of it is in huge pages, without walking its page tables.

mod probe;

use super::files::{self, Buffer, KernelFile, Root, lookup};
use super::huge_pages::{self, size_name};
use super::source::{Held, Outcome, Remembered, Source, Tick};
use super::target::NOT_OURS;
use hostprof_maps::{self as maps, Mapping};
use hostprof_recording::Value;
use hostprof_recording::metrics::*;
use probe::Prober;
use std::collections::{BTreeMap, HashSet};
use std::os::unix::fs::MetadataExt;

/// In a server with a process for each client, this many processes are probed and stand for the rest.
const PROBED_PROCESSES: usize = 8;

/// One process's `status`, in KiB.
#[derive(Clone, Copy, Default)]
struct Resident {
    pid: u32,
    anonymous: u64,
    files: u64,
    shared: u64,
    page_tables: u64,
    swapped: u64,
    hugetlb: u64,
}

fn residents(tick: &mut Tick) -> Vec<Resident> {
    let read = |pid| {
        let text = KernelFile::new(tick.root.process(pid, "status")).read(tick.buffer).ok()?;
        let [anonymous, files, shared, page_tables, swapped, hugetlb] =
            lookup(text, ["RssAnon", "RssFile", "RssShmem", "VmPTE", "VmSwap", "HugetlbPages"])
                .map(|kib| kib.unwrap_or(0));
        Some(Resident { pid, anonymous, files, shared, page_tables, swapped, hugetlb })
    };
    tick.target.pids().filter_map(read).collect()
}

pub struct Sizes(Held);

impl Sizes {
    pub fn new() -> Self {
        Self(Held::seconds(3))
    }
}

impl Source for Sizes {
    fn read(&mut self, tick: &mut Tick) -> Outcome {
        self.0.read(tick, |tick| {
            let all = residents(tick);
            tick.out.value(&TARGET_MEMORY_ANONYMOUS, "", all.iter().map(|it| it.anonymous).sum());
            tick.out.value(&TARGET_MEMORY_FILES, "", all.iter().map(|it| it.files).max().unwrap_or(0));
            tick.out.value(&TARGET_PAGE_TABLES, "", all.iter().map(|it| it.page_tables).sum());
            tick.out.value(&TARGET_SWAPPED, "", all.iter().map(|it| it.swapped).sum());
            Ok(())
        })
    }
}

pub struct Coverage {
    held: Held,
    round: u64,
    /// Counted again only when the host's huge pages, or the target's processes, shared pages or hugetlb pages,
    /// have changed.
    pages: Remembered<(Option<Value>, usize, u64, u64), Pages>,
}

struct Pages {
    anonymous_thp: Result<u64, &'static str>,
    shared: Shared,
    hugetlb: BTreeMap<Option<u64>, u64>,
}

impl Coverage {
    pub fn new() -> Self {
        Self { held: Held::seconds(10), round: 0, pages: Remembered::new() }
    }
}

impl Source for Coverage {
    fn read(&mut self, tick: &mut Tick) -> Outcome {
        self.held.read(tick, |tick| {
            let mut all = residents(tick);
            let private: u64 = all.iter().map(|it| it.anonymous).sum();
            let (shared, hugetlb) =
                all.iter().fold((0, 0), |sum, it| (sum.0 + it.shared, sum.1 + it.hugetlb));
            let sign = (tick.out.readings.get(&THP_HOST.name, "").cloned(), all.len(), shared, hugetlb);
            let Pages { anonymous_thp, shared, hugetlb } = self.pages.unless_changed(sign, || {
                self.round += 1;
                let survey = Survey {
                    root: tick.root,
                    slot_bytes: huge_pages::pmd_bytes(tick.root),
                    round: self.round,
                };
                Pages {
                    anonymous_thp: survey.anonymous_thp(&mut all, tick.buffer),
                    shared: survey.shared(&all, tick.buffer),
                    hugetlb: survey.hugetlb(&all, tick.buffer),
                }
            });
            // A target that is growing has more by the end of the count than at its start.
            tick.out.value(&TARGET_MEMORY_SURVEYED, "", private.max(anonymous_thp.unwrap_or(0)));
            tick.out.value(&TARGET_MEMORY_SHARED, "", shared.resident);
            for (page_kib, kib) in hugetlb {
                tick.out.value(&TARGET_HUGETLB, &page_kib.map_or("unknown size".into(), size_name), *kib);
            }
            match anonymous_thp.and_then(|anonymous| Ok((anonymous, shared.huge?))) {
                Ok((anonymous, shared)) => {
                    tick.out.value(&TARGET_THP_ANONYMOUS, "", anonymous);
                    tick.out.value(&TARGET_THP_SHARED, "", shared);
                    Ok(())
                }
                Err(reason) => tick.out.unavailable(&[&TARGET_THP_ANONYMOUS, &TARGET_THP_SHARED], reason),
            }
        })
    }
}

struct Survey<'a> {
    root: &'a Root,
    /// None where the kernel has no transparent huge pages.
    slot_bytes: Option<u64>,
    round: u64,
}

struct Shared {
    resident: u64,
    huge: Result<u64, &'static str>,
}

/// A file that lives in memory: shared memory, or hugetlb pages.
struct MemoryFile {
    resident_kib: u64,
    hugetlb_page_kib: Option<u64>,
}

impl Survey<'_> {
    fn mappings<'b>(&self, pid: u32, buffer: &'b mut Buffer) -> Result<Vec<Mapping<'b>>, &'static str> {
        let text =
            KernelFile::new(self.root.process(pid, "maps")).table().read(buffer).map_err(|_| NOT_OURS)?;
        Ok(maps::parse(text.as_bytes()).collect())
    }

    fn huge_kib<'m>(
        &self,
        pid: u32,
        mappings: impl Iterator<Item = &'m Mapping<'m>>,
        resident_kib: u64,
    ) -> Result<u64, &'static str> {
        let Some(slot_bytes) = self.slot_bytes else { return Ok(0) };
        let ranges: Vec<_> = mappings.map(|mapping| mapping.addresses.clone()).collect();
        let bytes =
            Prober::open(self.root, pid, slot_bytes)?.huge_bytes(&ranges, resident_kib << 10, self.round);
        Ok((bytes.map_err(|_| "the target's pages could not be probed")? >> 10).min(resident_kib))
    }

    fn anonymous_thp(&self, all: &mut [Resident], buffer: &mut Buffer) -> Result<u64, &'static str> {
        all.sort_unstable_by_key(|it| std::cmp::Reverse(it.anonymous));
        let mut probe = |it: &Resident| {
            let mappings = self.mappings(it.pid, buffer)?;
            self.huge_kib(
                it.pid,
                mappings.iter().filter(|mapping| mapping.is_writable && !mapping.has_file()),
                it.anonymous,
            )
        };
        let Some((largest, others)) = all.split_first() else { return Ok(0) };
        let huge = probe(largest)?;
        let spread = others.iter().step_by(others.len().div_ceil(PROBED_PROCESSES - 1).max(1));
        // One that has just exited is left out.
        let probed = spread.filter_map(|it| Some((probe(it).ok()?, it.anonymous)));
        let (others_huge, probed) = probed.fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
        Ok(huge + scaled(others_huge, others.iter().map(|it| it.anonymous).sum(), probed))
    }

    /// Each process maps only the pages that it has touched, so the size comes from the files
    /// behind the mappings, and the share in huge pages from the process that has touched the most.
    fn shared(&self, all: &[Resident], buffer: &mut Buffer) -> Shared {
        let Some(most) = all.iter().filter(|it| it.shared > 0).max_by_key(|it| it.shared) else {
            return Shared { resident: 0, huge: Ok(0) };
        };
        let mut mappings = match self.mappings(most.pid, buffer) {
            Ok(mappings) => mappings,
            Err(reason) => return Shared { resident: most.shared, huge: Err(reason) },
        };
        let mut seen = HashSet::new();
        let mut in_files = 0;
        mappings.retain(|mapping| {
            let looks_shared = ["/dev/zero", "/dev/shm/", "/SYSV", "/memfd:"]
                .iter()
                .any(|name| mapping.path.starts_with(name.as_bytes()));
            let file = (mapping.is_shared && looks_shared).then(|| self.memory_file(most.pid, mapping));
            match file {
                Some(Some(MemoryFile { hugetlb_page_kib: Some(_), .. })) | None => return false,
                Some(Some(file)) if seen.insert(mapping.file) => in_files += file.resident_kib,
                Some(_) => {}
            }
            true
        });
        let resident = most.shared.max(in_files);
        let huge = self.huge_kib(most.pid, mappings.iter(), most.shared);
        Shared { resident, huge: huge.map(|huge| scaled(huge, resident, most.shared)) }
    }

    /// KiB by page size in KiB.
    fn hugetlb(&self, all: &[Resident], buffer: &mut Buffer) -> BTreeMap<Option<u64>, u64> {
        let mut by_size: BTreeMap<_, _> = huge_pages::sizes(self.root, huge_pages::HUGETLB)
            .into_iter()
            .map(|(kib, _)| (Some(kib), 0))
            .collect();
        let Some(most) = all.iter().filter(|it| it.hugetlb > 0).max_by_key(|it| it.hugetlb) else {
            return by_size;
        };
        let mut seen = HashSet::new();
        let mappings = self.mappings(most.pid, buffer).unwrap_or_default();
        let (mut sizes, mut unplaced) = (BTreeMap::new(), most.hugetlb);
        for mapping in
            mappings.iter().filter(|mapping| mapping.file.0.starts_with("00:") && mapping.has_file())
        {
            if seen.insert(mapping.file)
                && let Some(MemoryFile { resident_kib, hugetlb_page_kib: Some(page_kib) }) =
                    self.memory_file(most.pid, mapping)
            {
                // A private mapping's pages are not its file's, so the process's total is shared out.
                let length_kib = (mapping.addresses.end - mapping.addresses.start) >> 10;
                let kib = if mapping.is_shared { resident_kib } else { length_kib.min(unplaced) };
                unplaced = unplaced.saturating_sub(kib);
                *sizes.entry(Some(page_kib)).or_default() += kib;
            }
        }
        if sizes.is_empty() {
            // Without root the files are closed to us, but most hosts use one size.
            let in_use: Vec<u64> = huge_pages::pools(self.root)
                .filter(|(_, _, used)| *used > 0)
                .map(|(kib, _, _)| kib)
                .collect();
            sizes.insert(in_use.first().copied().filter(|_| in_use.len() == 1), most.hugetlb);
        }
        by_size.extend(sizes);
        by_size
    }

    fn memory_file(&self, pid: u32, mapping: &Mapping) -> Option<MemoryFile> {
        let path = self.root.process(pid, &maps::link(&mapping.addresses));
        let metadata = std::fs::metadata(&path).ok()?;
        let is_hugetlb =
            nix::sys::statfs::statfs(&path).ok()?.filesystem_type() == nix::sys::statfs::HUGETLBFS_MAGIC;
        Some(MemoryFile {
            resident_kib: metadata.blocks() / 2,
            hugetlb_page_kib: is_hugetlb.then_some(metadata.blksize() >> 10),
        })
    }
}

/// `part` × `whole` / `probed`.
fn scaled(part: u64, whole: u64, probed: u64) -> u64 {
    (u128::from(part) * u128::from(whole) / u128::from(probed.max(1))) as u64
}

/// The file names of a process's mappings.
pub fn mapped_files(root: &Root, pid: u32) -> Option<HashSet<String>> {
    // The list breaks off if the process exits meanwhile, and the stack is near its end.
    let text = files::text(root.process(pid, "maps")).filter(|text| text.contains("[stack]"))?;
    let name = |mapping: Mapping| Some(str::from_utf8(mapping.path).ok()?.rsplit_once('/')?.1.to_owned());
    Some(maps::parse(text.as_bytes()).filter_map(name).collect())
}
