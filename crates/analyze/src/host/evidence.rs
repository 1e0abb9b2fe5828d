//! Sentences that back a cause with what the host showed. `before` is empty for a single run.

use super::catalogue::{Definition, figure};
use super::formula::{Side, Term::Of};
use super::{Disk, Figure, Span, disk_table, figures, settings_diff};
use crate::causes::Cause;
use crate::units::{number, percent, short_unit};
use hostprof_recording::metrics::*;

/// A link is full from this share of its speed or rate limit, in percent.
const FULL: f64 = 85.0;
const MOST_SENTENCES: usize = 4;

/// A device's queue depth, with the latency and rate of its reads or its writes, whichever moved more.
pub fn device(name: &str, before: &[Span], after: &[Span]) -> Vec<String> {
    let sides: Vec<Side> =
        [before, after].into_iter().filter(|runs| !runs.is_empty()).map(Side::new).collect();
    // The scheduler's trace knows a device by its number.
    let mut devices = before.iter().chain(after).flat_map(|run| run.recording.devices.values());
    let name = devices
        .find(|device| device.numbers.iter().any(|number| number == name))
        .map_or(name, |device| &device.name);
    let disks: Vec<Disk> = sides.iter().map(|side| disk_table::disk(side, name)).collect();
    let each = |show: &dyn Fn(&Disk) -> Option<String>| {
        Some(disks.iter().map(show).collect::<Option<Vec<_>>>()?.join(" → "))
    };
    let column = |column: &str| each(&|disk| disk.columns.get(column).map(|value| number(*value)));
    let is_served = |letter: &char| {
        disks.iter().any(|disk| disk.columns.get(&*format!("{letter}/s")).is_some_and(|rate| *rate >= 10.0))
    };
    // The change in time in flight, or with one side, that time itself.
    let shift = |letter: &char| {
        let in_flight = |disk: &Disk| {
            let of = |column: String| disk.columns.get(&*column).copied().unwrap_or(0.0);
            of(format!("{letter}/s")) * of(format!("{letter}_await"))
        };
        disks.iter().map(in_flight).reduce(|before, after| (after - before).abs()).unwrap_or(0.0)
    };
    // Flushes count as writes too.
    let letter =
        ['r', 'w'].into_iter().filter(is_served).max_by(|one, other| shift(one).total_cmp(&shift(other)));
    let sentence = letter.and_then(|letter| {
        let (wait, rate) = (column(&format!("{letter}_await"))?, column(&format!("{letter}/s"))?);
        Some(format!("{name}: {letter}_await {wait} ms, {letter}/s {rate}, aqu-sz {}", column("aqu-sz")?))
    });
    sentence.into_iter().collect()
}

pub fn memory(before: &[Span], after: &[Span]) -> Vec<String> {
    let shown = figure![
        "huge.compaction_stalls",
        "memory.reclaim_stalls",
        "memory.swap_in",
        "target.major_faults",
        "target.minor_faults",
        "target.dtlb_load_misses",
        "huge.faults",
        "huge.fallbacks",
        "huge.daemon_cpu",
        "memory.tlb_shootdowns",
        "memory.numa_hint_faults",
        "memory.pressure",
    ];
    sentences(&shown, before, after)
}

pub fn network(before: &[Span], after: &[Span]) -> Vec<String> {
    let side = Side::new(after);
    let full = full_links(&side).into_iter().map(|(link, why)| format!("{link} is full: {why}"));
    let shown = figure!["net.backlog", "tcp.retransmitted", "net.drops", "tcp.listen_overflows", "net.sent"];
    full.chain(sentences(&shown, before, after)).collect()
}

/// Whether some link of the target's ran at its speed or its rate limit.
pub fn link_is_full(runs: &[Span]) -> bool {
    !full_links(&Side::new(runs)).is_empty()
}

fn full_links<'a>(side: &Side<'a>) -> Vec<(&'a str, String)> {
    let why = |link| {
        let value = |figure: &Definition| side.value(&figure.formula, link).ok();
        let uses = [
            (figure!("net.limit_use"), &NET_RATE_LIMIT, "sent", "rate limit"),
            (figure!("net.send_use"), &NET_SPEED, "sent", "speed"),
            (figure!("net.receive_use"), &NET_SPEED, "received", "speed"),
        ];
        let at_capacity = uses.into_iter().find_map(|(figure, capacity, verb, noun)| {
            let (share, bits) =
                (value(figure).filter(|share| *share >= FULL)?, side.mean(Of(capacity), link).ok()?);
            Some(format!(
                "it {verb} at {} of its {noun} of {} Mbit/s",
                percent(share / 100.0),
                number(bits / 1e6)
            ))
        });
        // A shaper whose rate we cannot read still shows by the packets that it keeps waiting.
        let is_shaped = value(figure!("net.limit_use")).is_none()
            && value(figure!("net.delayed")) >= Some(50.0)
            && value(figure!("net.backlog")) >= Some(1.0);
        at_capacity.or(is_shaped.then(|| "its queue holds packets back to keep to a rate".into()))
    };
    side.instances(&NET_SENT).into_iter().filter_map(|link| Some((link, why(link)?))).collect()
}

pub fn throttling(before: &[Span], after: &[Span]) -> Vec<String> {
    let side = Side::new(after);
    let quota =
        super::settings::of_side(after).remove("target.cgroup.cpu_quota").filter(|quota| quota != "none");
    let quota = quota.map_or("its CPU quota".into(), |quota| format!("its quota of {quota}"));
    let periods = side.mean(Of(&TARGET_THROTTLED_PERIODS), "").ok().filter(|rate| *rate > 0.0);
    let ran_out =
        periods.map(|rate| format!("the target's cgroup ran out of {quota} {} times a second", number(rate)));
    ran_out.into_iter().chain(sentences(&[figure!("target.throttled")], before, after)).collect()
}

pub fn steal(before: &[Span], after: &[Span]) -> Vec<String> {
    sentences(&[figure!("cpu.steal")], before, after)
}

pub fn cpu(before: &[Span], after: &[Span]) -> Vec<String> {
    let shown = figure![
        "target.cpu_user",
        "target.cpu_system",
        "perf.instructions",
        "perf.ipc",
        "target.dtlb_load_misses",
        "target.minor_faults",
        "target.sleeps",
        "target.context_switches",
        "target.read_calls",
        "target.write_calls",
    ];
    sentences(&shown, before, after)
}

/// The settings that differ and are known to bear on `cause`. Huge page coverage counts as one:
/// it is what the THP settings come to.
pub fn settings(cause: Cause, before: &[Span], after: &[Span]) -> Vec<String> {
    let bearing = settings_diff(before, after)
        .into_iter()
        .filter(|change| super::settings::bears_on(&change.name, cause));
    let huge_pages_bear = !before.is_empty() && [Cause::Cpu, Cause::Memory].contains(&cause);
    let coverage =
        if huge_pages_bear { sentences(&[figure!("huge.coverage")], before, after) } else { Vec::new() };
    let settings = bearing.map(|change| format!("setting {}", change.sentence()));
    coverage.into_iter().chain(settings).take(MOST_SENTENCES).collect()
}

/// One sentence for each of these figures that moved, or with one side, that is large enough to matter.
fn sentences(definitions: &[&Definition], before: &[Span], after: &[Span]) -> Vec<String> {
    let unit =
        after.iter().find_map(|run| run.work.as_ref()).map_or("op".into(), |work| short_unit(&work.unit));
    let unlike = super::settings::unlike_events(before, after);
    let sides = [Side::new(before), Side::new(after)];
    let mut sentences = Vec::new();
    for definition in definitions {
        for instance in figures::instances(&[&sides[1]], definition) {
            if before.is_empty() {
                let figure = figures::figure(&sides[1], definition, instance).ok();
                let large = figure.filter(|figure| figure.value >= Some(definition.floor));
                sentences.extend(large.map(|figure| sentence(&[&figure], &unit)));
            } else if let Some(change) =
                figures::change(&sides, definition, instance, &unlike).filter(|change| change.notable)
            {
                sentences.push(sentence(&[&change.before, &change.after], &unit));
            }
        }
    }
    sentences.truncate(MOST_SENTENCES);
    sentences
}

fn sentence(sides: &[&Figure], work_unit: &str) -> String {
    let Figure { label, unit, per_op_unit, .. } = sides[0];
    let list = |pick: fn(&Figure) -> Option<f64>| {
        sides.iter().map(|side| pick(side).map(number)).collect::<Option<Vec<_>>>()
    };
    let (values, unit) = match list(|figure| figure.per_op) {
        Some(values) if per_op_unit.is_empty() => (values, format!("per {work_unit}")),
        Some(values) => (values, format!("{per_op_unit} per {work_unit}")),
        None => (list(|figure| figure.value).unwrap_or_default(), unit.to_string()),
    };
    let space = if unit.is_empty() || unit.starts_with(['%', '/']) { "" } else { " " };
    format!("{label} {}{space}{unit}", values.join(" → "))
}
