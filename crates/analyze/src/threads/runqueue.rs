//! Who had the CPUs while the target's threads waited for one.

use super::Blame;
use super::totals::ThreadTotals;
use crate::Cause;
use hostprof_known::tools;
use hostprof_recording::metrics::*;
use hostprof_recording::{Recording, Rival, Ticks};
use std::collections::BTreeMap;

const MEMORY_DAEMONS: [&str; 4] = ["khugepaged", "kcompactd", "kswapd", "ksmd"];

pub fn multiplexes(client: &str) -> bool {
    tools::client_named(client).is_some_and(|tool| tool.multiplexes)
}

/// Splits one second of the target's run-queue time, largest part first.
pub fn shares(recording: &Recording, ticks: &[Ticks], totals: &ThreadTotals) -> Vec<Blame> {
    let throttled = super::metric_seconds(recording, &TARGET_THROTTLED, ticks).unwrap_or(0.0);
    // The kernel counts the time of throttled CPUs, and each holds back as many threads as want a CPU.
    let running: f64 = totals.sites.values().map(|site| site.cpu).sum();
    let threads_for_each =
        (running + totals.rivals.values().sum::<f64>()) / (running + throttled).max(f64::MIN_POSITIVE);
    split(recording, &totals.rivals, Cause::Cpu, [throttled, throttled * (threads_for_each - 1.0).max(0.0)])
}

/// The same for the load generator. None where its rivals were not recorded. The time that an idle CPU
/// takes to wake up for it is part of its own round trip.
pub fn client_shares(recording: &Recording, totals: &ThreadTotals) -> Option<Vec<Blame>> {
    (!totals.client_rivals.is_empty())
        .then(|| split(recording, &totals.client_rivals, Cause::Client, [0.0; 2]))
}

/// `throttled` is the time that a quota held back the first thread in line for each CPU, and the threads
/// behind it, which were seen to wait for the target itself.
fn split(
    recording: &Recording,
    rivals: &BTreeMap<usize, f64>,
    on_idle_cpu: Cause,
    mut throttled: [f64; 2],
) -> Vec<Blame> {
    let mut rivals: Vec<_> =
        rivals.iter().map(|(rival, seconds)| (&recording.rivals[*rival], *seconds)).collect();
    // A throttled target leaves its CPU idle or to others, so take the throttled time from idle first.
    rivals.sort_by_key(|(rival, _)| **rival != Rival::Idle);
    let mut blames = Vec::<Blame>::new();
    let mut add = |cause, name: Option<&String>, seconds| {
        match blames.iter_mut().find(|blame| blame.cause == cause && blame.name.as_ref() == name) {
            Some(blame) => blame.seconds += seconds,
            None => blames.push(Blame { cause, name: name.cloned(), seconds }),
        };
    };
    for (rival, mut seconds) in rivals {
        let left = &mut throttled[usize::from(*rival == Rival::Target)];
        let held_back = left.min(seconds);
        (*left, seconds) = (*left - held_back, seconds - held_back);
        add(Cause::Throttled, None, held_back);
        match rival {
            Rival::Target => add(Cause::Cpu, None, seconds),
            Rival::Idle => add(on_idle_cpu, None, seconds),
            Rival::Kernel(name) if MEMORY_DAEMONS.contains(&&**name) => {
                add(Cause::Memory, Some(name), seconds)
            }
            // Mostly the target's own I/O and packets.
            Rival::Kernel(_) => add(Cause::Cpu, None, seconds),
            Rival::Client(name) => add(Cause::Client, Some(name), seconds),
            Rival::Process(name) if name == "hostprof-feed" || tools::client_named(name).is_some() => {
                add(Cause::Client, Some(name), seconds)
            }
            Rival::Process(name) => add(Cause::Neighbour, Some(name), seconds),
        }
    }
    blames.retain(|blame| blame.seconds > 0.0);
    if blames.is_empty() {
        blames.push(Blame { cause: Cause::Cpu, name: None, seconds: 1.0 });
    }
    let total: f64 = blames.iter().map(|blame| blame.seconds).sum();
    blames.iter_mut().for_each(|blame| blame.seconds /= total);
    blames.sort_by(|one, other| other.seconds.total_cmp(&one.seconds));
    blames
}
