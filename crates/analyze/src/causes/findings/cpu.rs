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
/// From this growth on, the work itself may be what filled the CPUs.
const MUCH_MORE_WORK: f64 = 1.5;

pub fn add(themes: &mut Themes, compared: &Compared, direction: f64) {
    let lines = compared.difference.lines.iter().filter(|(key, _)| is_for_cpu(key));
    let whole: f64 = lines.map(|(_, line)| line.seconds).sum();
    let work = (compared.cpu.after - compared.cpu.before) * direction;
    let mut named = if whole * direction > 0.0 { named(compared, work, direction) } else { Vec::new() };
    let is_routine = |theme: &Theme| matches!(theme, Theme::Activity(it) if it.is_routine());
    let queue = if compared.before.budget.runs > 0 && named.iter().all(|(theme, ..)| is_routine(theme)) {
        bare_queue(compared, whole)
    } else {
        0.0
    };
    if queue != 0.0 {
        named.clear();
    }
    let all = named.iter().map(|(_, change, _)| change).sum::<f64>().max(work);
    let mut rest = whole - queue;
    let mut add = |theme, amount: f64, stands_out| {
        let totals = themes.entry(theme).or_default();
        *totals.causes.entry(Cause::Cpu).or_default() += amount;
        totals.stands_out |= stands_out;
    };
    for (theme, change, stands_out) in named {
        rest -= whole * change / all;
        add(theme, whole * change / all, stands_out);
    }
    add(Theme::CpuQueue, queue, false);
    add(Theme::Cpu, rest, false);
}

/// Each with the size of its change in CPU time, and whether its share of that moved.
fn named(compared: &Compared, work: f64, direction: f64) -> Vec<(Theme, f64, bool)> {
    let cpu = &compared.cpu;
    let counts = |part: &&CpuPart<Activity>| match compared.before.budget.runs {
        0 => part.share_of_cpu.after >= LARGE && !part.name.is_routine(),
        // One that was most of the work before cannot gain much share.
        _ => part.stands_out || (part.change.abs() > work / 2.0 && !part.name.is_routine()),
    };
    let activities = Vec::from_iter(cpu.moved(direction).into_iter().filter(counts));
    let telling: f64 = activities.iter().filter(|it| !it.name.is_routine()).map(|it| it.change.abs()).sum();
    let routine: f64 = activities.iter().filter(|it| it.name.is_routine()).map(|it| it.change.abs()).sum();
    let caller = cpu.callers.first().filter(|it| it.change * direction > routine * 1.5);
    match caller.filter(|it| telling < TELLING * it.change.abs()) {
        Some(caller) => vec![(Theme::Function(caller.name.clone()), caller.change.abs(), true)],
        None => {
            activities.iter().map(|it| (Theme::Activity(it.name), it.change.abs(), it.stands_out)).collect()
        }
    }
}

/// The part of `whole` by which the run queue moved far more than the change in work accounts for.
fn bare_queue(compared: &Compared, whole: f64) -> f64 {
    let [(work_before, before), (work_after, after)] = [&compared.before, &compared.after].map(|side| {
        let lines = || side.budget.lines.iter().filter(|(key, _)| is_for_cpu(key));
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
