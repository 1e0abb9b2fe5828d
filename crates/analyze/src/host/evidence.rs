//! What the host showed that backs a cause. `before` is empty for a single run.

use super::catalogue::{Definition, figure};
use super::formula::{Side, Term::Of};
use super::{Disk, Figure, SettingChange, Transfer, disk_table, figures, settings_diff};
use crate::{Cause, Span};
use hostprof_recording::metrics::*;

/// A link is full from this share of its speed or rate limit, in percent.
const FULL: f64 = 85.0;
const MOST_OBSERVATIONS: usize = 4;

/// Each list holds the figure before and after, or just one for a single run.
#[derive(Clone, Debug)]
pub enum Observation {
    Device {
        name: String,
        transfer: Transfer,
        await_ms: Vec<f64>,
        per_second: Vec<f64>,
        queue_depth: Vec<f64>,
    },
    /// `capacity` is the limit, the share of it in use, and its bits a second. None if only the queue shows it.
    FullLink {
        name: String,
        capacity: Option<(LinkLimit, f64, f64)>,
    },
    QuotaRanOut {
        quota: Option<String>,
        times_a_second: f64,
    },
    Figure {
        sides: Vec<Figure>,
        work_unit: Option<String>,
    },
    Setting(SettingChange),
}

#[derive(Clone, Copy, Debug)]
pub enum LinkLimit {
    RateLimit,
    SendSpeed,
    ReceiveSpeed,
}

/// `device` holds the file that the cause's waits were on.
pub fn figures(cause: Cause, device: Option<&str>, before: &[Span], after: &[Span]) -> Vec<Observation> {
    match cause {
        Cause::Fsync | Cause::Disk => Vec::from_iter(device.and_then(|name| queue(name, before, after))),
        Cause::Cpu => cpu(before, after),
        Cause::Memory | Cause::Allocator => memory(before, after),
        Cause::Network => network(before, after),
        Cause::Throttled => throttling(before, after),
        Cause::Steal => notable(&[figure!("cpu.steal")], before, after),
        Cause::Neighbour
        | Cause::Lock
        | Cause::Stopped
        | Cause::Pool
        | Cause::Retries
        | Cause::Client
        | Cause::Unexplained => Vec::new(),
    }
}

/// A device's queue depth, with the latency and rate of its reads or its writes, whichever moved more.
fn queue(name: &str, before: &[Span], after: &[Span]) -> Option<Observation> {
    let sides: Vec<Side> =
        [before, after].into_iter().filter(|runs| !runs.is_empty()).map(Side::new).collect();
    // The scheduler's trace knows a device by its number.
    let mut devices = before.iter().chain(after).flat_map(|run| run.recording.devices.values());
    let name = devices
        .find(|device| device.numbers.iter().any(|number| number == name))
        .map_or(name, |device| &device.name);
    let disks: Vec<Disk> = sides.iter().map(|side| disk_table::disk(side, name)).collect();
    let column =
        |column: &str| disks.iter().map(|disk| disk.columns.get(column).copied()).collect::<Option<_>>();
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
        ['r', 'w'].into_iter().filter(is_served).max_by(|one, other| shift(one).total_cmp(&shift(other)))?;
    Some(Observation::Device {
        name: name.into(),
        transfer: if letter == 'r' { Transfer::Read } else { Transfer::Write },
        await_ms: column(&format!("{letter}_await"))?,
        per_second: column(&format!("{letter}/s"))?,
        queue_depth: column("aqu-sz")?,
    })
}

fn memory(before: &[Span], after: &[Span]) -> Vec<Observation> {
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
    notable(&shown, before, after)
}

fn network(before: &[Span], after: &[Span]) -> Vec<Observation> {
    let side = Side::new(after);
    let full = full_links(&side).into_iter();
    let shown = figure!["net.backlog", "tcp.retransmitted", "net.drops", "tcp.listen_overflows", "net.sent"];
    full.chain(notable(&shown, before, after)).collect()
}

/// Whether some link of the target's ran at its speed or its rate limit.
pub fn link_is_full(runs: &[Span]) -> bool {
    !full_links(&Side::new(runs)).is_empty()
}

fn full_links(side: &Side) -> Vec<Observation> {
    let full = |link: &str| {
        let value = |figure: &Definition| side.value(&figure.formula, link).ok();
        let uses = [
            (figure!("net.limit_use"), &NET_RATE_LIMIT, LinkLimit::RateLimit),
            (figure!("net.send_use"), &NET_SPEED, LinkLimit::SendSpeed),
            (figure!("net.receive_use"), &NET_SPEED, LinkLimit::ReceiveSpeed),
        ];
        let capacity = uses.into_iter().find_map(|(figure, bits, limit)| {
            Some((
                limit,
                value(figure).filter(|share| *share >= FULL)? / 100.0,
                side.mean(Of(bits), link).ok()?,
            ))
        });
        // A shaper whose rate we cannot read still shows by the packets that it keeps waiting.
        let is_shaped = value(figure!("net.limit_use")).is_none()
            && value(figure!("net.delayed")) >= Some(50.0)
            && value(figure!("net.backlog")) >= Some(1.0);
        (capacity.is_some() || is_shaped).then(|| Observation::FullLink { name: link.into(), capacity })
    };
    side.instances(&NET_SENT).into_iter().filter_map(full).collect()
}

fn throttling(before: &[Span], after: &[Span]) -> Vec<Observation> {
    let side = Side::new(after);
    let quota =
        super::settings::of_side(after).remove("target.cgroup.cpu_quota").filter(|quota| quota != "none");
    let periods = side.mean(Of(&TARGET_THROTTLED_PERIODS), "").ok().filter(|rate| *rate > 0.0);
    let ran_out = periods.map(|times_a_second| Observation::QuotaRanOut { quota, times_a_second });
    ran_out.into_iter().chain(notable(&[figure!("target.throttled")], before, after)).collect()
}

fn cpu(before: &[Span], after: &[Span]) -> Vec<Observation> {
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
    notable(&shown, before, after)
}

/// The settings that differ and are known to bear on `cause`. Huge page coverage counts as one:
/// it is what the THP settings come to.
pub fn settings(cause: Cause, before: &[Span], after: &[Span]) -> Vec<Observation> {
    let bearing = settings_diff(before, after)
        .into_iter()
        .filter(|change| super::settings::bears_on(&change.name, cause) && !change.is_location());
    let huge_pages_bear = !before.is_empty() && [Cause::Cpu, Cause::Memory].contains(&cause);
    let coverage =
        if huge_pages_bear { notable(&[figure!("huge.coverage")], before, after) } else { Vec::new() };
    let settings = bearing.map(Observation::Setting);
    coverage.into_iter().chain(settings).take(MOST_OBSERVATIONS).collect()
}

/// Those of these figures that moved or, with one side, that are large enough to matter.
fn notable(definitions: &[&Definition], before: &[Span], after: &[Span]) -> Vec<Observation> {
    let work_unit = after.iter().find_map(|run| Some(run.work.as_ref()?.unit.clone()));
    let observed = |sides| Observation::Figure { sides, work_unit: work_unit.clone() };
    let unlike = super::settings::unlike_events(before, after);
    let sides = [Side::new(before), Side::new(after)];
    let mut found = Vec::new();
    for definition in definitions {
        for instance in figures::instances(&[&sides[1]], definition) {
            if before.is_empty() {
                let figure = figures::figure(&sides[1], definition, instance).ok();
                let large = figure.filter(|figure| figure.value >= Some(definition.floor));
                found.extend(large.map(|figure| observed(vec![figure])));
            } else if let Some(change) =
                figures::change(&sides, definition, instance, &unlike).filter(|change| change.notable)
            {
                found.push(observed(vec![change.before, change.after]));
            }
        }
    }
    found.truncate(MOST_OBSERVATIONS);
    found
}
