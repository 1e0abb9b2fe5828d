//! Shares out the time on a CPU, and the queue for one, among the work that made it.

use super::finding::Theme;
use super::themes::{Themes, is_for_cpu};
use crate::budget::Mechanism;
use crate::causes::compared::Compared;
use crate::cpu::CpuPart;
use crate::{Activity, Cause};

/// In one run, an activity with this share of the CPU time is a theme of its own.
const LARGE: f64 = 0.5;
/// Activities that hold less of the change than this leave room for a function to be named.
const TELLING: f64 = 0.2;
/// A program with less of the CPU time than this is not named.
const BUSY_PROGRAM: f64 = 0.1;
/// Added work makes a longer queue than the average work does, but by no more than this factor.
const MOST_LEVERAGE: f64 = 2.0;
/// From this growth on, the work itself may be what filled the CPUs.
const MUCH_MORE_WORK: f64 = 1.5;

/// Some work whose CPU time changed.
struct Named {
    theme: Theme,
    /// The size of the change.
    size: f64,
    /// Its share of the CPU time moved.
    stands_out: bool,
    /// Requests wait for it to be done, whatever becomes of the queue.
    is_in_requests: bool,
}

pub fn add(themes: &mut Themes, compared: &Compared, direction: f64) {
    let lines = compared.difference.lines.iter().filter(|(key, _)| is_for_cpu(compared, key));
    let whole: f64 = lines.map(|(_, line)| line.seconds).sum();
    let work = (compared.cpu.after - compared.cpu.before) * direction;
    let mut named = named(compared, work, direction);
    let is_routine = |it: &Named| matches!(it.theme, Theme::Activity(it) if it.is_routine());
    let is_change = compared.before.budget.runs > 0;
    let queue = if is_change && named.iter().all(is_routine) { bare_queue(compared, whole) } else { 0.0 };
    if queue != 0.0 {
        named.clear();
    }
    let all = named.iter().map(|it| it.size).sum::<f64>().max(work);
    let most_for_each = MOST_LEVERAGE * time_for_each_second_of_work(compared, direction);
    let mut rest = whole - queue;
    let mut add = |theme, amount: f64, stands_out| {
        let totals = themes.entry(theme).or_default();
        *totals.causes.entry(Cause::Cpu).or_default() += amount;
        totals.stands_out |= stands_out;
    };
    for it in named {
        // The queue shrinks when requests wait for something else, which must not hide new work.
        let least = if it.stands_out && it.is_in_requests && !is_routine(&it) { it.size } else { 0.0 };
        let amount = (whole * direction * it.size / all).min(it.size * most_for_each).max(least) * direction;
        if amount != 0.0 {
            rest -= amount;
            add(it.theme, amount, it.stands_out);
        }
    }
    add(Theme::CpuQueue, queue, false);
    add(Theme::Cpu, rest, false);
}

/// The time that requests spend on a CPU and queueing for one, on the side that has more.
fn time_for_each_second_of_work(compared: &Compared, direction: f64) -> f64 {
    let [_, side] = compared.less_and_more(direction);
    let lines = side.budget.lines.iter().filter(|(key, _)| is_for_cpu(compared, key));
    let work = if direction > 0.0 { compared.cpu.after } else { compared.cpu.before };
    lines.map(|(_, it)| it.seconds).sum::<f64>() * side.scale / work
}

fn named(compared: &Compared, work: f64, direction: f64) -> Vec<Named> {
    let cpu = &compared.cpu;
    let counts = |part: &&CpuPart<Activity>| match compared.before.budget.runs {
        0 => part.share_of_cpu.after >= LARGE && !part.name.is_routine(),
        // One that was most of the work before cannot gain much share.
        _ => part.stands_out || (part.change.abs() > work / 2.0 && work > 0.0 && !part.name.is_routine()),
    };
    let activities = Vec::from_iter(cpu.moved(direction).into_iter().filter(counts));
    let telling: f64 = activities.iter().filter(|it| !it.name.is_routine()).map(|it| it.change.abs()).sum();
    let routine: f64 = activities.iter().filter(|it| it.name.is_routine()).map(|it| it.change.abs()).sum();
    if let Some(program) = program(compared, direction).filter(|it| telling < it.size / 2.0) {
        return vec![program];
    }
    let caller = cpu.callers.first().filter(|it| it.change * direction > routine * 1.5);
    match caller.filter(|it| telling < TELLING * it.change.abs()) {
        Some(caller) => vec![Named::of(Theme::Function(caller.name.clone()), caller)],
        None => activities.iter().map(|it| Named::of(Theme::Activity(it.name), it)).collect(),
    }
}

impl Named {
    fn of<Name>(theme: Theme, part: &CpuPart<Name>) -> Self {
        Self {
            theme,
            size: part.change.abs(),
            stands_out: part.stands_out,
            is_in_requests: !part.is_background,
        }
    }
}

/// One that has come to take a good part of the CPU time, beside a main program that both sides have.
fn program(compared: &Compared, direction: f64) -> Option<Named> {
    let [less, more] = compared.less_and_more(direction);
    let (main, _) = less.facts.programs.iter().max_by(|one, other| one.1.total_cmp(other.1))?;
    let changes = compared.changes(|facts| &facts.programs, direction);
    let (name, change) = changes.into_iter().find(|(name, _)| *name != main && !name.is_empty())?;
    let [share_there, share] = [less, more].map(|side| side.facts.share_of_program(name));
    (share >= BUSY_PROGRAM.max(2.0 * share_there) && more.facts.share_of_program(main) >= BUSY_PROGRAM).then(
        || Named {
            theme: Theme::Program(name.clone()),
            size: change.abs(),
            stands_out: true,
            is_in_requests: false,
        },
    )
}

/// The part of `whole` by which the run queue moved far more than the change in work accounts for.
fn bare_queue(compared: &Compared, whole: f64) -> f64 {
    let [(work_before, before), (work_after, after)] = [&compared.before, &compared.after].map(|side| {
        let lines = || side.budget.lines.iter().filter(|(key, _)| is_for_cpu(compared, key));
        let work = lines().filter(|(key, _)| key.mechanism == Mechanism::Running);
        let [work, all]: [f64; 2] =
            [work.map(|(_, it)| it.seconds).sum(), lines().map(|(_, it)| it.seconds).sum()];
        (work * side.scale, all * side.scale)
    });
    // From the side with less of it to the side with more.
    let (growth, smaller) =
        if whole > 0.0 { (work_after / work_before, before) } else { (work_before / work_after, after) };
    let by_work = smaller * (growth - 1.0).max(0.0);
    if growth < MUCH_MORE_WORK && by_work < whole.abs() / 2.0 { whole - by_work.copysign(whole) } else { 0.0 }
}
