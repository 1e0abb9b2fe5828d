//! Turns the totals by site and stack into a [`Profile`] of named waits, locks, files and functions.

use super::profile::*;
use super::scatter::{Deviations, State};
use super::totals::{SiteTotals, ThreadTotals};
use super::{Threads, runqueue};
use crate::Cause;
use hostprof_recording::{Behind, Histogram, Module, Ticks, WaitKind};
use std::collections::BTreeMap;

/// A binary is worth its debug symbols if unnamed frames top this share of the time that matters.
const UNNAMED_SHARE_TO_ADVISE: f64 = 0.1;
/// The names of files that go on with a pid or a number that has no leading zeros.
const SERIES: [&str; 8] =
    ["#ib_redo", "#sql", "xlogtemp.", "pgsql_tmp", "appendonly.aof.", "temp-", "MANIFEST-", "OPTIONS-"];

impl Threads<'_> {
    /// None if thread time was not measured in these ticks.
    pub fn profile(&self, ticks: &[Ticks]) -> Option<Profile> {
        self.profile_from(ticks, self.totals(ticks).as_ref())
    }

    /// `totals` are those of `ticks`.
    pub(crate) fn profile_from(&self, ticks: &[Ticks], totals: Option<&ThreadTotals>) -> Option<Profile> {
        match totals {
            Some(totals) => Some(self.describe(ticks, totals)),
            None => Some(Profile {
                seconds: ticks.iter().map(|ticks| self.recording.seconds(ticks.clone())).sum(),
                thread_seconds: self.classes_from_proc(ticks)?,
                ..Profile::default()
            }),
        }
    }

    fn describe(&self, ticks: &[Ticks], totals: &ThreadTotals) -> Profile {
        let stacks = self.stacks();

        let thread_seconds = self.classes(totals, None);
        let mut runqueue = runqueue::shares(self.recording, ticks, totals);
        runqueue.iter_mut().for_each(|blame| blame.seconds *= thread_seconds[&Class::Runqueue]);

        let mut functions = BTreeMap::<String, f64>::new();
        for (stack, seconds) in &totals.cpu_stacks {
            *functions.entry(stacks.leaf_function(*stack)).or_default() += seconds;
        }
        let functions =
            functions.into_iter().map(|(function, seconds)| FunctionSeconds { function, seconds });
        let lock_waits = self.parts(totals).filter(|(.., part)| part.class == Class::Lock);
        let lock_waits = lock_waits.map(|(_, site, part)| (part.stack, site.asleep * part.share));
        Profile {
            traced: true,
            seconds: totals.seconds,
            traced_share: 1.0 - totals.scatter.untraced_seconds() / totals.seconds,
            thread_seconds,
            thread_seconds_error: self.class_errors(totals),
            request_seconds: self.classes(totals, Some(Role::Request)),
            waits: self.waits(totals),
            locks: self.locks(totals),
            files: self.files(totals),
            statements: self.statement_times(totals),
            blocked: self.blocked(totals),
            runqueue,
            cpu_stacks: self.named(&totals.cpu_stacks),
            cpu_samples: totals.cpu_samples,
            functions: longest_first(functions, |function| function.seconds),
            allocator_cpu_share: share(self.cpu_samples(totals, None), |stack| {
                stacks.on_cpu(stack).in_allocator
            }),
            complete_lock_stacks: share(lock_waits, |stack| {
                stack.is_some_and(|stack| stacks.is_complete(stack))
            }),
            unnamed_code: self.unnamed_code(totals),
        }
    }

    fn class_errors(&self, totals: &ThreadTotals) -> ClassSeconds {
        let mut classes = [Deviations::default(); Class::ALL.len()];
        for (number, _, part) in self.parts(totals) {
            for (class, state) in
                [(part.class, State::Asleep), (Class::Cpu, State::Running), (Class::Runqueue, State::Queued)]
            {
                classes[class as usize].add(totals.scatter.of(number, state), part.share);
            }
        }
        Class::ALL
            .into_iter()
            .zip(classes)
            .filter_map(|(class, it)| Some((class, totals.scatter.error(it)?)))
            .collect()
    }

    fn waits(&self, totals: &ThreadTotals) -> Vec<Wait> {
        let mut waits = BTreeMap::<_, (f64, f64, Deviations)>::new();
        for (number, site, part) in self.parts(totals).filter(|(_, site, _)| site.asleep > 0.0) {
            let file = self.recording.sites[number].file.as_deref().map(file_family);
            let (seconds, count, deviations) =
                waits.entry((part.class, &part.lock, file, part.role, part.stack)).or_default();
            *seconds += site.asleep * part.share;
            *count += site.count as f64 * part.share;
            deviations.add(totals.scatter.of(number, State::Asleep), part.share);
        }
        let waits =
            waits.into_iter().map(|((class, lock, file, role, stack), (seconds, count, deviations))| {
                let error = totals.scatter.error(deviations);
                let stack = stack.map(|stack| self.stacks().names(stack)).unwrap_or_default();
                Wait {
                    class,
                    lock: lock.clone(),
                    file,
                    role,
                    seconds,
                    error,
                    count: count.round() as u64,
                    stack,
                }
            });
        longest_first(waits, |wait| wait.seconds)
    }

    fn locks(&self, totals: &ThreadTotals) -> Vec<Lock> {
        #[derive(Default)]
        struct Sums {
            seconds: f64,
            deviations: Deviations,
            count: f64,
            latency: Histogram,
            kinds: BTreeMap<LockKind, f64>,
            behind: BTreeMap<Cause, f64>,
            waiters: BTreeMap<u64, f64>,
            releasers: BTreeMap<u64, f64>,
        }
        let mut locks = BTreeMap::<_, Sums>::new();
        for (number, site, part) in self.parts(totals).filter(|(_, site, _)| site.asleep > 0.0) {
            let Some(name) = &part.lock else { continue };
            let sums = locks.entry((name, part.class)).or_default();
            let seconds = site.asleep * part.share;
            sums.seconds += seconds;
            sums.deviations.add(totals.scatter.of(number, State::Asleep), part.share);
            *sums.kinds.entry(part.lock_kind.unwrap_or_default()).or_default() += seconds;
            sums.count += site.count as f64 * part.share;
            if let Some(stack) = part.stack {
                *sums.waiters.entry(stack).or_default() += seconds;
            }
            for (cause, behind) in behind_causes(site) {
                *sums.behind.entry(cause).or_default() += behind * part.share;
            }
            // A histogram cannot be split, so it goes whole to the site's main part.
            if let Some(latency) = totals.latencies.get(&number)
                && std::ptr::eq(part, &self.sites.parts[number][0])
            {
                sums.latency.merge(latency);
            }
            let Some(wakers) = totals.wakers.get(&number) else { continue };
            let samples: f64 = wakers.values().sum();
            for (stack, count) in wakers {
                *sums.releasers.entry(*stack).or_default() += seconds * count / samples.max(1.0);
            }
        }
        let locks = locks.into_iter().map(|((name, class), sums)| {
            let behind = sums.behind.into_iter().map(|(cause, seconds)| Blame { cause, name: None, seconds });
            Lock {
                name: name.clone(),
                class,
                kind: longest_first(sums.kinds.into_iter(), |(_, seconds)| *seconds)
                    .first()
                    .map(|(kind, _)| *kind)
                    .unwrap_or_default(),
                seconds: sums.seconds,
                error: totals.scatter.error(sums.deviations),
                count: sums.count.round() as u64,
                latency: sums.latency,
                behind: longest_first(behind, |blame| blame.seconds),
                waiters: self.named(&sums.waiters),
                releasers: self.named(&sums.releasers),
            }
        });
        longest_first(locks, |lock| lock.seconds)
    }

    fn files(&self, totals: &ThreadTotals) -> Vec<FileWaits> {
        let mut files = BTreeMap::new();
        for (number, of_site) in &totals.sites {
            let site = &self.recording.sites[*number];
            let Some(file) = site.file.as_deref().map(file_family) else { continue };
            let class = if site.kind == WaitKind::Sync { Class::Fsync } else { Class::Disk };
            let (waits, deviations) = files.entry((file.clone(), &site.device, class)).or_insert_with(|| {
                let (device, latency) = (site.device.clone(), Histogram::default());
                (
                    FileWaits {
                        file,
                        table: None,
                        device,
                        class,
                        seconds: 0.0,
                        error: None,
                        count: 0,
                        latency,
                    },
                    Deviations::default(),
                )
            });
            waits.table = waits.table.take().or_else(|| self.table_in(*number));
            waits.seconds += of_site.asleep;
            deviations.add(totals.scatter.of(*number, State::Asleep), 1.0);
            waits.error = totals.scatter.error(*deviations);
            waits.count = waits.count.saturating_add(of_site.count);
            totals.latencies.get(number).inspect(|latency| waits.latency.merge(latency));
        }
        longest_first(
            files.into_values().map(|(waits, _)| waits).filter(|waits| waits.seconds > 0.0),
            |waits| waits.seconds,
        )
    }

    pub(super) fn named(&self, seconds_by_stack: &BTreeMap<u64, f64>) -> Vec<StackSeconds> {
        let named = seconds_by_stack.iter().map(|(stack, seconds)| StackSeconds {
            stack: self.stacks().names(*stack),
            summary: self.stacks().summary(*stack),
            in_allocator: self.stacks().on_cpu(*stack).in_allocator,
            seconds: *seconds,
        });
        longest_first(named, |stack| stack.seconds)
    }

    fn unnamed_code(&self, totals: &ThreadTotals) -> Vec<UnnamedCode> {
        let stacks = self.stacks();
        let waits = self.parts(totals).filter(|(.., part)| part.class != Class::Idle);
        let waits = waits.filter_map(|(_, site, part)| Some((part.stack?, site.asleep * part.share)));
        let (mut total, mut unnamed) = (0.0, BTreeMap::<&str, f64>::new());
        for (stack, seconds) in waits.chain(self.cpu_samples(totals, None)) {
            total += seconds;
            let is_system =
                |module: &Module| module.path.starts_with('[') || module.file_name().starts_with("libc.");
            let top = self.recording.stack(stack).find(|frame| !is_system(stacks.module(*frame)));
            if let Some(frame) = top.filter(|frame| stacks.function(*frame).is_none()) {
                *unnamed.entry(stacks.module(frame).file_name()).or_default() += seconds;
            }
        }
        unnamed.retain(|_, seconds| *seconds > total * UNNAMED_SHARE_TO_ADVISE);
        unnamed
            .into_iter()
            .map(|(module, seconds)| UnnamedCode { module: module.into(), share: seconds / total })
            .collect()
    }
}

/// The seconds of a site's waits in which the waker was itself held up. `Cpu` is the run queue.
pub(crate) fn behind_causes(site: &SiteTotals) -> impl Iterator<Item = (Cause, f64)> {
    let cause = |behind| match behind {
        Behind::Sync => Cause::Fsync,
        Behind::Disk => Cause::Disk,
        Behind::Memory => Cause::Memory,
        Behind::Allocator => Cause::Allocator,
        Behind::Network => Cause::Network,
        Behind::Stopped => Cause::Stopped,
        Behind::Runqueue | Behind::Peer => Cause::Cpu,
    };
    Behind::ALL.into_iter().map(cause).zip(site.behind).filter(|(_, seconds)| *seconds > 0.0)
}

/// One name for the files of a numbered series: `pg_wal/*`, `db/*.sst`, `data/binlog.*`.
pub(crate) fn file_family(path: &str) -> String {
    let (directory, file) = path.rsplit_once('/').unwrap_or(("", path));
    let is_serial = |word: &str| {
        word.is_empty()
            || (word.len() >= 6 && word.starts_with('0') && word.bytes().all(|byte| byte.is_ascii_hexdigit()))
    };
    if let Some(stem) = SERIES.iter().find(|stem| file.starts_with(**stem)) {
        return format!("{directory}/{stem}*");
    }
    let words: Vec<_> = file
        .split('.')
        .map(|word| if is_serial(word) && !file.starts_with('.') { "*" } else { word })
        .collect();
    format!("{directory}/{}", words.join("."))
}

/// Drops the directory where the name can stand alone, since two runs' data directories often differ.
pub(crate) fn short_file_name(path: &str) -> &str {
    path.rsplit('/').next().filter(|name| name.contains(char::is_alphabetic)).unwrap_or(path)
}

pub(super) fn longest_first<T>(items: impl Iterator<Item = T>, seconds: impl Fn(&T) -> f64) -> Vec<T> {
    let mut items: Vec<_> = items.collect();
    items.sort_by(|one, other| seconds(other).total_cmp(&seconds(one)));
    items
}

/// The share of the seconds whose item passes the test. None if there are no seconds.
fn share<T>(items: impl Iterator<Item = (T, f64)>, test: impl Fn(T) -> bool) -> Option<f64> {
    let add =
        |(passed, all), (item, seconds)| (passed + if test(item) { seconds } else { 0.0 }, all + seconds);
    let (passed, all) = items.fold((0.0, 0.0), add);
    (all > 0.0).then(|| passed / all)
}

#[test]
fn numbered_files_are_one_family() {
    assert_eq!(file_family("pg_wal/000000010000000A0000001F"), "pg_wal/*");
    assert_eq!(file_family("pg_wal/"), "pg_wal/*");
    assert_eq!(file_family("db/000123.sst"), "db/*.sst");
    assert_eq!(file_family("data/binlog.000007"), "data/binlog.*");
    assert_eq!(file_family("sbtest/sbtest12.ibd"), "sbtest/sbtest12.ibd");
    assert_eq!(file_family("5/163840.1"), "5/163840.1");
}
