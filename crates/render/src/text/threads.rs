//! One recording's thread time: classes, locks, files, the run queue and functions.

use super::{Detail, listed, more};
use crate::glyphs::sparkline;
use crate::page::{Cell, Grid, Page, Row, Tone, Topic, cells};
use crate::units::{duration, grouped, percent, short_unit};
use crate::words;
use hostprof_analyze::Cause;
use hostprof_analyze::results::Report;
use hostprof_analyze::threads::{Class, Lock, Profile, Role, StackSeconds};
use hostprof_recording::Histogram;
use std::collections::BTreeMap;

/// A row with less than this share of the target's busy time is left out.
const LEAST_SHARE: f64 = 0.002;

pub fn add_classes(page: &mut Page, report: &Report, profile: &Profile) {
    let unit = report.throughput.as_ref().map(|load| short_unit(&load.unit)).unwrap_or_default();
    let mut grid = Grid::new(&["class", ">total", ">threads", &format!(">per {unit}"), ""]);
    let largest = busy(profile).fold(f64::MIN_POSITIVE, f64::max);
    for (class, seconds) in profile.thread_seconds.iter().filter(|(_, seconds)| **seconds > 0.0) {
        let per_op = report.request_seconds_per_op.as_ref().and_then(|classes| classes.get(class));
        let per_op = per_op.map(|seconds| duration(*seconds)).unwrap_or_default();
        let share = if *class == Class::Idle { 0.0 } else { seconds / largest };
        let threads = seconds / profile.seconds;
        let threads = if threads < 0.005 { "<0.01".into() } else { format!("{threads:.2}") };
        let total = with_error(*seconds, profile.thread_seconds_error.get(class).copied());
        grid.row(cells![class.name(), total, threads, per_op, Cell::bar(share, 24)]);
    }
    let names = |is_it: &dyn Fn(Option<f64>) -> bool| {
        let classes =
            Class::ALL.into_iter().filter(|class| is_it(profile.thread_seconds.get(class).copied()));
        Some(listed(&classes.map(Class::name).collect::<Vec<_>>())).filter(|names| !names.is_empty())
    };
    let notes = [
        report
            .request_seconds_per_op
            .as_ref()
            .filter(|_| profile.traced)
            .map(|_| format!("\"per {unit}\" counts request threads only.")),
        (profile.traced && profile.traced_share < 1.0).then(|| {
            let share = percent(profile.traced_share);
            format!("Waits were traced for {share} of the time and scaled up; ± is two standard errors.")
        }),
        names(&|seconds| seconds == Some(0.0)).map(|names| format!("None in {names}.")),
        names(&|seconds| seconds.is_none()).map(|names| format!("From /proc, which cannot tell {names}.")),
    ];
    let notes = Vec::from_iter(notes.into_iter().flatten()).join(" ");
    page.section("Thread time").table(grid).texts((!notes.is_empty()).then(|| Tone::Faint.of(notes)));
}

fn with_error(seconds: f64, error: Option<f64>) -> String {
    let error =
        error.filter(|error| *error > seconds * 1e-4).map(|error| format!(" ± {}", duration(2.0 * error)));
    duration(seconds) + &error.unwrap_or_default()
}

fn busy(profile: &Profile) -> impl Iterator<Item = f64> {
    profile.thread_seconds.iter().filter(|(class, _)| **class != Class::Idle).map(|(_, seconds)| *seconds)
}

pub fn add_details(page: &mut Page, profile: &Profile, detail: Detail) {
    let least_s = if detail == Detail::Full { 0.0 } else { LEAST_SHARE * busy(profile).sum::<f64>() };
    add_locks(page, profile, least_s, detail);
    add_files(page, profile, least_s, detail);
    add_other_waits(page, profile, least_s, detail);

    let mut grid = Grid::plain(&["who", ">time", ">share"]);
    let queued: f64 = profile.runqueue.iter().map(|blame| blame.seconds).sum();
    for blame in profile.runqueue.iter().filter(|blame| blame.seconds > least_s).take(detail.rows(6)) {
        grid.row(cells![
            words::cpu_holder(blame.cause, blame.name.as_deref()),
            duration(blame.seconds),
            percent(blame.seconds / queued)
        ]);
    }
    page.folded("Who had the CPUs while threads waited for one").table(grid);

    let mut grid = Grid::plain(&[">share", ">time", "function"]);
    let sampled: f64 = profile.functions.iter().map(|function| function.seconds).sum();
    for function in profile.functions.iter().take(detail.rows(8).min(100)) {
        grid.row(cells![percent(function.seconds / sampled), duration(function.seconds), &function.function]);
    }
    let allocator = profile.allocator_cpu_share.filter(|share| *share > 0.0);
    let allocator =
        allocator.map(|share| format!("The allocator has {} of the CPU samples.", percent(share)));
    page.folded("CPU time by function (sampled)").table(grid).texts(allocator);
}

pub fn quantiles(latency: &Histogram) -> [String; 2] {
    [0.5, 0.99].map(|fraction| latency.quantile(fraction).map_or("-".into(), |ns| duration(ns / 1e9)))
}

fn add_locks(page: &mut Page, profile: &Profile, least_s: f64, detail: Detail) {
    let mut grid = Grid::new(&["lock", ">total", ">waits", ">p50", ">p99"]);
    let large: Vec<&Lock> =
        profile.locks.iter().filter(|lock| lock.seconds > least_s).take(detail.rows(6)).collect();
    for (rank, lock) in large.iter().enumerate() {
        let [p50, p99] = quantiles(&lock.latency);
        let name = if lock.class == Class::Allocator {
            format!("{} (allocator)", lock.name)
        } else {
            lock.name.clone()
        };
        let row = grid.row(cells![
            Tone::Strong.of(name),
            with_error(lock.seconds, lock.error),
            grouped(lock.count),
            p50,
            p99
        ]);
        if rank < detail.rows(3) {
            add_lock_details(row, lock, detail);
        }
    }
    let complete = profile.complete_lock_stacks.filter(|_| !large.is_empty());
    let complete = complete
        .map(|share| Tone::Faint.of(format!("{} of lock wait time has a complete stack.", percent(share))));
    let left_out = more(profile.locks.len(), large.len(), "lock").filter(|_| !large.is_empty());
    page.folded("Locks").about(Topic::Locks).table(grid).texts(complete).texts(left_out);
}

/// What a lock's holder was held up by.
pub fn holdup(cause: Cause) -> &'static str {
    if cause == Cause::Cpu { "run queue" } else { cause.name() }
}

fn add_lock_details(row: &mut Row, lock: &Lock, detail: Detail) {
    if let Some(histogram) = histogram(&lock.latency) {
        row.detail(format!("waits     {histogram}"));
    }
    let behind = lock.behind.iter().filter(|blame| blame.seconds >= 0.05 * lock.seconds);
    let behind: Vec<String> = behind
        .map(|blame| format!("{} {}", holdup(blame.cause), percent(blame.seconds / lock.seconds)))
        .collect();
    if !behind.is_empty() {
        row.detail(format!("behind    {}", behind.join(", ")));
    }
    let mut first_waiter = None;
    for (label, stacks, normal) in [("waiter  ", &lock.waiters, 2), ("releaser", &lock.releasers, 1)] {
        let all: f64 = stacks.iter().map(|stack| stack.seconds).sum();
        let mut lines = summed(stacks.iter().map(|stack| (frames(stack, detail), stack.seconds)));
        lines.retain(|(_, seconds)| *seconds >= 0.05 * all && all > 0.0);
        for (frames, seconds) in lines.into_iter().take(detail.rows(normal).min(5)) {
            let is_as_waiter = first_waiter.as_ref() == Some(&frames);
            row.detail(format!(
                "{label}  {} {}",
                percent(seconds / all),
                if is_as_waiter { "the same stack" } else { &frames }
            ));
            first_waiter.get_or_insert(frames);
        }
    }
}

/// Largest first. Stacks that differ only in frames that are not shown make one line.
fn summed<T: Ord>(lines: impl Iterator<Item = (T, f64)>) -> Vec<(T, f64)> {
    let mut sums = BTreeMap::<T, f64>::new();
    lines.for_each(|(line, seconds)| *sums.entry(line).or_default() += seconds);
    let mut sums = Vec::from_iter(sums);
    sums.sort_by(|a, b| b.1.total_cmp(&a.1));
    sums
}

fn frames(stack: &StackSeconds, detail: Detail) -> String {
    match detail == Detail::Full {
        _ if stack.stack.is_empty() => "(no stack)".into(),
        true => stack.stack.join(" ← "),
        false => stack.summary.clone(),
    }
}

/// One mark for each doubling, between the bounds of the first and the last.
fn histogram(latency: &Histogram) -> Option<String> {
    const STEP: usize = Histogram::BUCKETS_PER_DOUBLING;
    let (first, last) = (latency.buckets().next()?.0 / STEP, latency.buckets().next_back()?.0 / STEP);
    let mut counts = vec![0.0; last - first + 1];
    latency.buckets().for_each(|(bucket, count)| counts[bucket / STEP - first] += count as f64);
    let marks = sparkline(counts.iter().copied().map(Some), counts.iter().copied().fold(0.0, f64::max));
    let bound = |doubling: usize| duration(Histogram::lower_bound(doubling * STEP) / 1e9);
    Some(format!("{} {marks} {}", bound(first), bound(last + 1)))
}

fn add_files(page: &mut Page, profile: &Profile, least_s: f64, detail: Detail) {
    let mut grid = Grid::new(&["file", "", ">total", ">count", ">p50", ">p99"]);
    for file in profile.files.iter().filter(|file| file.seconds > least_s).take(detail.rows(6)) {
        let [p50, p99] = quantiles(&file.latency);
        let device = file.device.as_ref().map(|device| format!(" ({device})")).unwrap_or_default();
        grid.row(cells![
            format!(
                "{}{}{device}",
                file.table.as_ref().map(|table| format!("{table}: ")).unwrap_or_default(),
                file.file
            ),
            file.class.name(),
            with_error(file.seconds, file.error),
            grouped(file.count),
            p50,
            p99
        ]);
    }
    page.folded("Waits on files").table(grid);
}

/// The stacks of the waits that the table of locks does not cover.
fn add_other_waits(page: &mut Page, profile: &Profile, least_s: f64, detail: Detail) {
    let mut grid = Grid::plain(&["class", ">time", "stack"]);
    let elsewhere = [Class::Lock, Class::Allocator, Class::Idle];
    let waits = profile.waits.iter().filter(|wait| !elsewhere.contains(&wait.class));
    let lines = summed(waits.map(|wait| {
        let is_telling = |frame: &&String| !frame.ends_with("_[k]") && !frame.contains("+0x");
        let shows_all = detail == Detail::Full || !wait.stack.iter().any(|frame| is_telling(&frame));
        let frames = wait.stack.iter().filter(|frame| shows_all || is_telling(frame));
        let frames: Vec<&str> = frames.take(detail.rows(4)).map(String::as_str).collect();
        let stack = if frames.is_empty() { "(no stack)".into() } else { frames.join(" ← ") };
        let role = if wait.role == Role::Background { " (background)" } else { "" };
        ((wait.class, stack + role), wait.seconds)
    }));
    for ((class, stack), seconds) in
        lines.into_iter().filter(|line| line.1 > least_s).take(detail.rows(5).min(50))
    {
        grid.row(cells![class.name(), duration(seconds), stack]);
    }
    page.folded("Other waits, by stack").table(grid);
}
