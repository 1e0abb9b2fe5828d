//! The parts of the live screen.

use crate::glyphs::sparkline;
use crate::printable;
use crate::text::{LEADING_COLUMNS, MISSING, disk_value, holdup, with_unit};
use crate::units::{duration, number, percent, rate_unit, short_unit, shortened};
use hostprof_analyze::host::{IOSTAT_COLUMNS, figure_key};
use hostprof_analyze::live::{Moment, Snapshot};
use hostprof_analyze::threads::Class;
use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Padding, Paragraph, Row, Table, Wrap};

pub const NUMBER_WIDTH: u16 = 8;
const BEHIND_WIDTH: u16 = 15;

/// A figure's key, and its label on this screen.
type Labelled = (&'static str, &'static str);

const CPU: [Labelled; 4] = [
    (figure_key("target.cpu"), "target"),
    (figure_key("cpu.busy"), "host busy"),
    (figure_key("cpu.steal"), "steal"),
    (figure_key("target.context_switches"), "switches"),
];
const TARGET_THP: Labelled = (figure_key("huge.coverage"), "target");
const HOST_THP: Labelled = (figure_key("huge.host"), "host");
const THP_EVENTS: [Labelled; 3] = [
    (figure_key("huge.faults"), "faults"),
    (figure_key("huge.fallbacks"), "fallbacks"),
    (figure_key("huge.splits"), "splits"),
];
const THP_WORK: [Labelled; 2] = [
    (figure_key("huge.collapses"), "khugepaged collapses"),
    (figure_key("huge.compaction_stalls"), "compaction stalls"),
];

pub fn load(now: &Snapshot, how_to_feed: &str, width: u16) -> Paragraph<'static> {
    let first = match &now.unit {
        None => Line::from(printable(&format!("No feed. {how_to_feed}"))).dim(),
        Some(unit) => {
            let rate = rate(now).map_or(MISSING.into(), number);
            let figure = format!("throughput {:>15}  ", printable(&format!("{rate} {}", rate_unit(unit))));
            let rates = history(now, usize::from(width).saturating_sub(figure.chars().count()), |it| it.rate);
            let top = rates.iter().flatten().copied().fold(0.0, f64::max);
            Line::from(vec![figure.bold(), sparkline(rates, top).cyan()])
        }
    };
    let shown = CPU.into_iter().filter(|(key, _)| now.figures.contains_key(*key));
    let load = Paragraph::new(vec![first, figure_line(now, "CPU", &Vec::from_iter(shown))]);
    if now.unit.is_some() { load } else { load.wrap(Wrap { trim: true }) }
}

/// The busiest classes that there is room for. They keep their order, so that rows do not jump.
pub fn classes(frame: &mut Frame, now: &Snapshot, area: Rect) {
    let Some(profile) = &now.profile else { return frame.render_widget(absence(now, "thread time"), area) };
    let room = usize::from(area.width.saturating_sub(13 + 2 * (NUMBER_WIDTH + 1)));
    let of_class = |class: &Class| (*class, history(now, room, |it| it.threads.get(class).copied()));
    let mut classes =
        Vec::from_iter(profile.thread_seconds.keys().filter(|it| **it != Class::Idle).map(of_class));
    let peak = |threads: &[Option<f64>]| threads.iter().flatten().copied().fold(0.0, f64::max);
    classes.sort_by(|a, b| peak(&b.1).total_cmp(&peak(&a.1)));
    classes.truncate(usize::from(area.height.saturating_sub(if now.has_statements { 1 } else { 2 })));
    let top = classes.first().map_or(0.0, |(_, threads)| peak(threads));
    classes.sort_by_key(|(class, _)| *class);
    let rows = classes.into_iter().map(|(class, threads)| {
        let latest = threads.last().copied().flatten().unwrap_or_default();
        let requests = profile.request_seconds.get(&class).filter(|_| profile.traced);
        let per_op = per_op(now, *requests.unwrap_or(&profile.thread_seconds[&class]) / profile.seconds);
        let marks = Span::from(format!(" {}", sparkline(threads, top))).fg(colour(class));
        Row::new([class.name().into(), right(format!("{latest:.2}")), right(per_op), Line::from(marks)])
    });
    let headings = ["thread time".into(), right("threads"), right(per_unit(now)), Line::default()];
    let widths =
        [11, NUMBER_WIDTH, NUMBER_WIDTH].map(Constraint::Length).into_iter().chain([Constraint::Fill(1)]);
    frame.render_widget(Table::new(rows, widths).header(header(headings)), area);
}

pub fn locks(frame: &mut Frame, now: &Snapshot, area: Rect) {
    let Some(profile) = &now.profile else { return };
    if !profile.traced {
        return frame.render_widget(absence(now, "locks"), area);
    }
    let room = usize::from(area.width.saturating_sub(3 * (NUMBER_WIDTH + 1) + BEHIND_WIDTH + 2));
    let rows = profile.locks.iter().take(area.height.into()).map(|lock| {
        let behind = lock.behind.first().filter(|blame| blame.seconds >= 0.1 * lock.seconds);
        let behind = behind.map(|it| format!(" {} {}", holdup(it.cause), percent(it.seconds / lock.seconds)));
        Row::new([
            shortened(&printable(&lock.name), room).into(),
            right(format!("{:.2}", lock.seconds / profile.seconds)),
            right(number(lock.count as f64 / profile.seconds)),
            right(if lock.count == 0 { "-".into() } else { duration(lock.seconds / lock.count as f64) }),
            behind.unwrap_or_default().into(),
        ])
    });
    let title = if profile.locks.is_empty() { "lock (no waits)" } else { "lock" };
    let headings = [title.into(), right("threads"), right("waits/s"), right("mean"), " behind".into()];
    let widths = [NUMBER_WIDTH, NUMBER_WIDTH, NUMBER_WIDTH, BEHIND_WIDTH].map(Constraint::Length);
    let table = Table::new(rows, [Constraint::Fill(1)].into_iter().chain(widths));
    frame.render_widget(table.header(header(headings)), area);
}

/// A wider terminal gets more of iostat's columns.
pub fn disks(now: &Snapshot, width: u16) -> Table<'static> {
    let others = IOSTAT_COLUMNS.into_iter().filter(|column| !LEADING_COLUMNS.contains(column));
    let room = usize::from(width.saturating_sub(NUMBER_WIDTH) / (NUMBER_WIDTH + 1));
    let columns: Vec<&str> = LEADING_COLUMNS.into_iter().chain(others).take(room).collect();
    let rows = now.disks.iter().map(|disk| {
        let name = printable(&disk.name) + if disk.holds.is_empty() { "" } else { "*" };
        Row::new([name.into()].into_iter().chain(columns.iter().map(|it| right(disk_value(disk, it)))))
    });
    let title = if now.disks.is_empty() { "no I/O" } else { "device" };
    let headings = [title.into()].into_iter().chain(columns.iter().map(|column| right(*column)));
    let widths =
        [Constraint::Fill(1)].into_iter().chain(columns.iter().map(|_| Constraint::Length(NUMBER_WIDTH)));
    Table::new(rows, widths).header(header(headings)).block(Block::new().padding(Padding::top(1)))
}

pub fn huge_pages(now: &Snapshot) -> Paragraph<'static> {
    let held = if now.figures.contains_key(TARGET_THP.0) { TARGET_THP } else { HOST_THP };
    let pages = [&[held], &THP_EVENTS[..]].concat();
    Paragraph::new(vec![figure_line(now, "THP", &pages), figure_line(now, "", &THP_WORK)])
}

fn figure_line(now: &Snapshot, title: &str, figures: &[Labelled]) -> Line<'static> {
    let parts = figures.iter().flat_map(|(key, label)| {
        let value = now.figures.get(*key).and_then(|figure| Some(with_unit(figure.value?, figure.unit)));
        [format!("  {label} ").dim(), value.unwrap_or(MISSING.into()).into()]
    });
    [format!("{title:3}").bold()].into_iter().chain(parts).collect()
}

fn absence(now: &Snapshot, what: &str) -> Paragraph<'static> {
    let reason = now.absent.get("threads").map_or("the target was not measured", String::as_str);
    Paragraph::new(printable(&format!("No {what}: {reason}"))).yellow().wrap(Wrap { trim: true })
}

/// At most the last `most` values.
fn history(now: &Snapshot, most: usize, of: impl Fn(&Moment) -> Option<f64>) -> Vec<Option<f64>> {
    now.moments.iter().skip(now.moments.len().saturating_sub(most.max(1))).map(of).collect()
}

fn rate(now: &Snapshot) -> Option<f64> {
    now.moments.back()?.rate
}

pub fn per_unit(now: &Snapshot) -> String {
    now.unit.as_ref().map(|unit| printable(&format!("per {}", short_unit(unit)))).unwrap_or_default()
}

pub fn per_op(now: &Snapshot, threads: f64) -> String {
    rate(now).filter(|rate| *rate > 0.0).map(|rate| duration(threads / rate)).unwrap_or_default()
}

pub fn right(text: impl Into<String>) -> Line<'static> {
    Line::from(text.into()).right_aligned()
}

pub fn header(cells: impl IntoIterator<Item = Line<'static>>) -> Row<'static> {
    Row::new(cells).reversed()
}

fn colour(class: Class) -> Color {
    match class {
        Class::Cpu | Class::Runqueue => Color::Green,
        Class::Disk | Class::Fsync => Color::Blue,
        Class::Lock => Color::Red,
        Class::Allocator | Class::Memory => Color::Magenta,
        Class::Network | Class::Stopped | Class::Idle | Class::Other => Color::Yellow,
    }
}
