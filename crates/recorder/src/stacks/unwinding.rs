//! The thread that unwinds samples, and teaches the kernel what it learns from them.

use super::shared::{Shared, failure};
use super::spaces::Spaces;
use crate::statements::Sleepers;
use hostprof_analyze::threads::{Class, class_at, holdup_at};
use hostprof_collect::sched::{
    Lesson, Library, Purpose, Record, Samples, Sites, Stack, StatementProbe, WaitEventPointer,
};
use hostprof_recording::{Entry, SiteName};
use hostprof_symbols::{Sample, Symbolizer, Unwound};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

/// Samples are late by at most this, so that they land in their own tick or the next.
const LONGEST_NAP: Duration = Duration::from_millis(250);
const POSTGRES_LOCK_CLASS: u32 = 3;
const TABLE_IS_FULL: &str = "The table of stacks is full, so rare stacks are cut short.";
const TOO_MANY_LIBRARIES: &str = "The target has so many libraries that static locks in those of its least active programs go by their callers.";

pub struct Unwinding {
    symbolizer: Symbolizer,
    sites: Arc<Sites>,
    shared: Arc<Shared>,
    spaces: Spaces,
    sleepers: Sleepers,
    failed: bool,
    told: HashSet<String>,
}

impl Unwinding {
    pub fn new(symbolizer: Symbolizer, sites: Arc<Sites>, shared: Arc<Shared>) -> Self {
        let (spaces, sleepers, told) = Default::default();
        Self { symbolizer, sites, shared, spaces, sleepers, failed: false, told }
    }

    pub fn run(mut self, mut samples: Samples, mut bell: UnixStream, interval: Duration) {
        // Among hundreds of busy threads, it would otherwise fall seconds behind.
        hostprof_collect::favour_this_thread();
        let nap = PollTimeout::try_from(LONGEST_NAP.min(interval)).unwrap_or(PollTimeout::ZERO);
        loop {
            let mut sources =
                [bell.as_fd(), samples.as_fd()].map(|source| PollFd::new(source, PollFlags::POLLIN));
            let rung = poll(&mut sources, nap).is_ok() && sources[0].any() == Some(true);
            if rung && bell.read_exact(&mut [0]).is_err() {
                return;
            }
            // Read first, so that all that was found when tracing resumed has been taken from the ring.
            let known_until_ns = self.sites.paused_at_ns().unwrap_or_else(StatementProbe::now_ns);
            while samples.take(|record| self.receive(record)) {}
            self.sleepers.idle_sessions = 0;
            self.shared.statements().iter_mut().for_each(|statements| statements.catch_up(known_until_ns));
            if rung {
                *self.shared.answered.lock().expect("no panic while it is held") += 1;
                self.shared.answer.notify_all();
            }
        }
    }

    fn receive(&mut self, record: Record) {
        match record {
            Record::WaitEnd { thread, nanoseconds } => self.shared.harvest().end_wait(thread, nanoseconds),
            Record::Library(Library { pid, address_space, range, inode, name }) => {
                self.spaces.mark_stale(address_space);
                let library = hostprof_symbols::Library { range, inode, name };
                self.symbolizer.note_library(pid, address_space.into(), library);
            }
            Record::Statement(sample) => {
                let sleeper = self.sleepers.read(&sample, &self.sites, &mut self.symbolizer);
                match (self.shared.statements(), sleeper) {
                    (Some(mut statements), Some(sleeper)) => statements.add_sleeper(sleeper),
                    (Some(mut statements), None) => statements.receive(&sample),
                    (None, _) => {}
                }
            }
            Record::Stack(stack) => {
                let Stack { pid, ip, sp, lr, bytes, kernel, .. } = stack;
                let (address_space, fp) = (stack.address_space.into(), Some(stack.fp));
                match self.symbolizer.unwind(&Sample {
                    pid,
                    address_space,
                    ip,
                    sp,
                    fp,
                    lr,
                    stack: bytes,
                    kernel,
                }) {
                    Ok(unwound) => {
                        self.keep(&stack, &unwound);
                        if let (Purpose::Cpu, Some(mut statements)) =
                            (stack.purpose, self.shared.statements())
                        {
                            statements.add_cpu_stack(stack.thread as u32, unwound.stack);
                        }
                    }
                    Err(error) if !std::mem::replace(&mut self.failed, true) => {
                        self.shared.harvest().definitions.push(Entry::Collector(failure(&error)));
                    }
                    Err(_) => {}
                }
            }
        }
    }

    fn keep(&mut self, sample: &Stack, unwound: &Unwound) {
        let is_wait = matches!(sample.purpose, Purpose::Wait | Purpose::EarlierWait);
        let name = (is_wait && self.sites.awaits_lesson(sample.site))
            .then(|| self.learn_site(sample, unwound))
            .flatten();
        let definitions = self.symbolizer.take_definitions();
        let has_new_module = definitions.iter().any(|entry| matches!(entry, Entry::Module(_)));
        if sample.ip != 0
            && (self.spaces.count(sample.address_space, sample.pid, &self.sites) || has_new_module)
        {
            self.learn_address_space(sample);
        }

        let mut harvest = self.shared.harvest();
        harvest.definitions.extend(definitions);
        let full = self.symbolizer.is_full().then(|| TABLE_IS_FULL.into());
        let crowded = self.spaces.is_full.then(|| TOO_MANY_LIBRARIES.into());
        let notices = self.symbolizer.skipped().into_iter().chain(full).chain(crowded);
        harvest.notices.extend(notices.filter(|notice| self.told.insert(notice.clone())));
        if let Some(name) = name.filter(|name| *name != SiteName::default()) {
            harvest.names.push((sample.site, name));
        }
        match sample.purpose {
            // The thread may have woken before its stack was read.
            Purpose::EarlierWait if !unwound.complete => harvest.add_stack(sample.site, unwound.stack),
            Purpose::Wait | Purpose::EarlierWait => {
                harvest.begin_wait(sample.thread, sample.site, unwound.stack)
            }
            Purpose::Waker => *harvest.waker_samples.entry((sample.site, unwound.stack)).or_default() += 1,
            Purpose::Cpu => {
                *harvest.cpu_samples.entry(unwound.stack).or_default() += 1;
                // Nothing else says what kind of thread it is that has never slept.
                if self.sites.is_start(sample.site) {
                    harvest.add_stack(sample.site, unwound.stack);
                }
            }
        }
    }

    fn learn_site(&mut self, sample: &Stack, unwound: &Unwound) -> Option<SiteName> {
        let facts = self.sites.facts(sample.site)?;
        let event = facts.wait_event.or_else(|| self.earlier_lock_event(sample, unwound));
        let wait_event = event.map(|event| self.symbolizer.postgres_wait_event(sample.pid, event));
        let frames = unwound.functions.iter().map(|function| (&*function.module, function.name.as_deref()));
        let lesson = Lesson {
            is_idle: class_at(&facts.site, wait_event.as_deref(), frames.clone()) == Class::Idle,
            behind: holdup_at(&facts.site, wait_event.as_deref(), frames),
            return_slots: if sample.purpose == Purpose::Wait { &unwound.return_slots } else { &[] },
            is_final: unwound.complete,
        };
        self.sites.teach(sample.site, &lesson);
        let variable = |address| self.symbolizer.variable(sample.pid, sample.address_space.into(), address);
        Some(SiteName { site: 0, lock: facts.lock.and_then(variable), wait_event })
    }

    /// The wait event of a PostgreSQL backend whose wait for a lock began while it was not traced.
    fn earlier_lock_event(&mut self, sample: &Stack, unwound: &Unwound) -> Option<u32> {
        let waits = unwound.functions.iter().any(|function| function.name.as_deref() == Some("ProcSleep"));
        (waits && sample.purpose == Purpose::EarlierWait).then_some(())?;
        let pointer = self.symbolizer.postgres_wait_event_pointer(sample.pid)?;
        let memory = File::open(format!("/proc/{}/mem", sample.pid)).ok()?;
        let (mut address, mut event) = ([0; 8], [0; 4]);
        memory.read_exact_at(&mut address, pointer).ok()?;
        memory.read_exact_at(&mut event, u64::from_ne_bytes(address)).ok()?;
        Some(u32::from_ne_bytes(event)).filter(|event| event >> 24 == POSTGRES_LOCK_CLASS)
    }

    fn learn_address_space(&mut self, sample: &Stack) {
        let is_new = self.shared.statements().is_some_and(|statements| !statements.knows(sample.program));
        let layout = is_new.then(|| self.symbolizer.session_layout(sample.pid)).flatten();
        if let (Some(layout), Some(mut statements)) = (layout, self.shared.statements()) {
            statements.add_server(sample, layout);
        }
        let pointer = self.symbolizer.postgres_wait_event_pointer(sample.pid);
        let offset = pointer.and_then(|address| address.checked_sub(sample.code_start)?.try_into().ok());
        let wait_events = offset.map(|offset| WaitEventPointer { program: sample.program, offset });
        let ranges = self.symbolizer.static_ranges(sample.pid);
        // None means that the process is gone, and another of its family must tell.
        if !ranges.is_empty() {
            self.spaces.learn((sample.address_space, sample.pid), ranges, wait_events, &self.sites);
        }
    }
}
