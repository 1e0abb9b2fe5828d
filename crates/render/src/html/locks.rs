//! The locks, each with a histogram of its waits and with its stacks.

use crate::page::html::escaped;
use crate::text::{holdup, quantiles};
use crate::units::{duration, grouped, number, percent, scale_suffix, signed};
use hostprof_analyze::results::{Diff, Side};
use hostprof_analyze::threads::{Class, Lock, Profile, StackSeconds};
use hostprof_recording::Histogram;

const MOST_LOCKS: usize = 15;
const MOST_STACKS: usize = 3;
/// Every histogram runs from 1 µs to 17 s, with a bar for each half of a doubling.
const BUCKETS: std::ops::Range<usize> =
    10 * Histogram::BUCKETS_PER_DOUBLING..34 * Histogram::BUCKETS_PER_DOUBLING;
const BUCKETS_PER_BAR: usize = 2;
const BARS: usize = (BUCKETS.end - BUCKETS.start) / BUCKETS_PER_BAR;

/// The markup, and the names of the locks in it. Each has the id `lock-N`, by its place.
#[derive(Default)]
pub struct Locks<'a> {
    pub html: String,
    pub names: Vec<&'a str>,
}

/// One lock, with its figures in the order of the headings.
struct Row<'a> {
    name: &'a str,
    class: Class,
    cells: [String; 4],
    histogram: String,
    details: String,
}

pub fn of_report(profile: &Profile) -> Locks<'_> {
    let rows = profile.locks.iter().take(MOST_LOCKS).map(|lock| {
        let [p50, p99] = quantiles(&lock.latency);
        let cells = [duration(lock.seconds), grouped(lock.count), p50, p99];
        let histogram = histogram(&[("before", &lock.latency)]);
        Row { name: &lock.name, class: lock.class, cells, histogram, details: stacks(lock) }
    });
    let complete = profile
        .complete_lock_stacks
        .map(|share| format!(" {} of lock wait time has a complete stack.", percent(share)));
    table(["total", "waits", "p50", "p99"].map(String::from), rows.collect(), &complete.unwrap_or_default())
}

pub fn of_diff(diff: &Diff) -> Locks<'_> {
    let Some(changes) = &diff.thread_time else { return Locks::default() };
    let per = scale_suffix(changes.scale, diff.outcome.unit.as_deref().unwrap_or_default());
    let both = |values: [Option<f64>; 2], format: fn(f64) -> String| {
        values.map(|it| it.map_or("none".into(), format)).join(" → ")
    };
    let rows = changes.locks.iter().take(MOST_LOCKS).map(|entry| {
        let class = entry.class.unwrap_or(Class::Lock);
        let [before, after] = [&diff.before, &diff.after].map(|side| locks_named(side, &entry.name, class));
        let latency = [&before, &after].map(|locks| {
            let mut sum = Histogram::default();
            locks.iter().for_each(|lock| sum.merge(&lock.latency));
            sum
        });
        let cells = [
            entry.change().map(|seconds| signed(seconds, duration)).unwrap_or_default(),
            both([entry.before, entry.after], duration),
            entry.count.map(|counts| both(counts.map(Some), number)).unwrap_or_default(),
            both(entry.p99_s, duration),
        ];
        let worse = if entry.change().is_some_and(|change| change < 0.0) { &before } else { &after };
        let details = worse.first().map(|lock| stacks(lock)).unwrap_or_default();
        let histogram = histogram(&[("before", &latency[0]), ("after", &latency[1])]);
        Row { name: &entry.name, class, cells, histogram, details }
    });
    let note =
        " Before is drawn above the line and after below it. The stacks are of the side that waited longer.";
    table(["change".into(), format!("time{per}"), format!("waits{per}"), "p99".into()], rows.collect(), note)
}

fn locks_named<'a>(side: &'a Side, name: &str, class: Class) -> Vec<&'a Lock> {
    let locks = side.profiles.iter().flat_map(|profile| &profile.locks);
    locks.filter(|lock| lock.name == name && lock.class == class).collect()
}

fn numbers(cells: &[String], headings: &[String]) -> String {
    let cells = cells.iter().zip(headings).map(|(cell, heading)| {
        format!("<span class=\"number\" data-heading=\"{}\">{}</span>", escaped(heading), escaped(cell))
    });
    cells.collect()
}

fn table<'a>(headings: [String; 4], rows: Vec<Row<'a>>, note: &str) -> Locks<'a> {
    if rows.is_empty() {
        return Locks::default();
    }
    let ticks = [(10_000, "10 µs"), (1_000_000, "1 ms"), (100_000_000, "100 ms"), (10_000_000_000, "10 s")];
    let scale = ticks.map(|(nanoseconds, label)| {
        let left = 100 * (Histogram::bucket_of(nanoseconds) - BUCKETS.start) / BUCKETS.len();
        format!("<small style=\"left:{left}%\">{label}</small>")
    });
    let html = format!(
        "<p class=\"faint\">Open a lock for its stacks. Histograms count waits by their length.{}</p>\
         <div class=\"locks\"><div class=\"lock faint\"><span>lock</span>{}\
         <span class=\"track\">{}</span></div>{}</div>",
        escaped(note),
        numbers(&headings, &headings),
        scale.concat(),
        rows.iter().enumerate().map(|(place, it)| row(place, it, &headings)).collect::<String>()
    );
    Locks { html, names: rows.iter().map(|row| row.name).collect() }
}

fn row(place: usize, Row { name, class, cells, histogram, details }: &Row, headings: &[String]) -> String {
    let class = if *class == Class::Allocator { " (allocator)" } else { "" };
    let (name, cells) = (escaped(name), numbers(cells, headings));
    format!(
        "<details id=\"lock-{place}\"><summary class=\"lock\"><b>{name}{class}</b>{cells}{histogram}</summary>\
         {details}</details>"
    )
}

/// A second side hangs below the first. Each is scaled to its own highest bar.
fn histogram(sides: &[(&str, &Histogram)]) -> String {
    let mut bars = String::new();
    for (place, (side, latency)) in sides.iter().enumerate() {
        let mut counts = [0; BARS];
        for (bucket, count) in latency.buckets() {
            counts[(bucket.saturating_sub(BUCKETS.start) / BUCKETS_PER_BAR).min(BARS - 1)] += count;
        }
        let highest = counts.iter().copied().max().unwrap_or(1) as f64;
        for (bar, count) in counts.into_iter().enumerate().filter(|(_, count)| *count > 0) {
            let height = (count as f64 / highest).max(0.07);
            let top = if place == 0 { 1.0 - height } else { 1.05 };
            let bound = |bar| duration(Histogram::lower_bound(BUCKETS.start + bar * BUCKETS_PER_BAR) / 1e9);
            let low = if bar == 0 { "0".into() } else { bound(bar) };
            let high = if bar == BARS - 1 { "any length".into() } else { bound(bar + 1) };
            bars += &format!(
                "<rect x=\"{bar}\" y=\"{top:.2}\" width=\".85\" height=\"{height:.2}\" fill=\"var(--{side})\">\
                 <title>{} from {low} to {high}</title></rect>",
                grouped(count)
            );
        }
    }
    let height = sides.len() as f64 * 1.03;
    format!(
        "<svg viewBox=\"0 0 {BARS} {height}\" preserveAspectRatio=\"none\" aria-label=\"Waits by length\">{bars}</svg>"
    )
}

fn stacks(lock: &Lock) -> String {
    let behind = lock.behind.iter().filter(|blame| blame.seconds >= 0.01 * lock.seconds);
    let behind = Vec::from_iter(
        behind.map(|it| format!("{} {}", holdup(it.cause), percent(it.seconds / lock.seconds))),
    );
    let behind = (!behind.is_empty())
        .then(|| format!("<p>Its holder was itself held up by: {}.</p>", escaped(&behind.join(", "))));
    let list = |heading: &str, stacks: &[StackSeconds]| {
        let all: f64 = stacks.iter().map(|stack| stack.seconds).sum();
        let items = stacks.iter().take(MOST_STACKS).filter(|stack| stack.seconds > 0.01 * all).map(|stack| {
            let functions = stack.stack.iter().filter(|frame| !frame.ends_with("_[k]")).map(String::as_str);
            let (share, functions) = (percent(stack.seconds / all), Vec::from_iter(functions).join(" ← "));
            format!("<li><b>{heading}, {share}:</b> <code>{}</code></li>", escaped(&functions))
        });
        items.collect::<String>()
    };
    format!(
        "{}<ul>{}{}</ul>",
        behind.unwrap_or_default(),
        list("Waiters", &lock.waiters),
        list("Released by", &lock.releasers)
    )
}
