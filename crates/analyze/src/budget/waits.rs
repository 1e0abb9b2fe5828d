//! The part of a ledger that request threads spent asleep.

use super::facts::add_to;
use super::ledger::{Ledger, Waits};
use super::{Key, Mechanism, Subject};
use crate::Cause;
use crate::host::Transfer;
use crate::threads::{
    Class, Purpose, Role, ThreadTotals, Threads, behind_causes, file_family, short_file_name,
};
use hostprof_recording::WaitKind;

pub fn add(ledger: &mut Ledger, threads: &Threads, totals: &ThreadTotals) {
    let stacks = threads.stacks();
    let (mut all, mut stopped) = (0.0, 0.0);
    for (number, times, part) in threads.parts(totals) {
        let site = &threads.recording.sites[number];
        let mut seconds = times.asleep * part.share;
        all += (times.asleep + times.cpu + times.queued) * part.share;
        stopped += if part.class == Class::Stopped { seconds } else { 0.0 };
        ledger.awaiting_input += if part.awaits_input && times.count > 0 { seconds } else { 0.0 };
        ledger.waits_for_input += if part.awaits_input { times.count as f64 * part.share } else { 0.0 };
        let Some(cause) = cause_of(part.class).filter(|_| seconds > 0.0) else { continue };
        let each = times.asleep / times.count as f64;
        let transfer = if site.kind == WaitKind::FileWrite { Transfer::Write } else { Transfer::Read };
        let is_transfer = cause == Cause::Disk && (site.file.is_some() || part.role == Role::Request);
        add_to(&mut ledger.facts.disk_time, is_transfer.then_some(transfer), seconds);
        let file = site.file.as_deref().map(|path| short_file_name(&file_family(path)).to_owned());
        if let Some(file) = &file {
            *ledger.facts.file_waits.entry((cause, file.clone())).or_default() +=
                times.count as f64 * part.share;
            ledger.facts.tables.extend(threads.table_in(number).map(|table| (file.clone(), table)));
            ledger.facts.devices.extend(site.device.clone().map(|device| (file.clone(), device)));
        }
        if part.role == Role::Background {
            add_to(
                &mut ledger.facts.background,
                part.stack.and_then(|stack| stacks.background_job(stack)),
                seconds,
            );
            continue;
        }
        // Another session's waits cost the load nothing. What it holds meanwhile shows as the load's locks.
        let load_share = threads.load_share_at(totals, number);
        seconds *= load_share;
        if seconds == 0.0 {
            continue;
        }
        let place = || part.stack.map(|stack| stacks.summary(stack));
        let Some(lock) = &part.lock else {
            let key = match file {
                _ if site.kind == WaitKind::Stopped => Key::new(cause, Mechanism::Outside),
                Some(file) => Key::new(cause, Mechanism::Io).about(Subject::File(file)),
                None => Key::new(cause, Mechanism::Waiting).about(place().map(Subject::Code)),
            };
            let waits = Waits { key, site: number, seconds, each };
            match part.purpose {
                Some(Purpose::Sleep) => ledger.sleeps.push(waits),
                purpose => ledger.charge(waits, purpose),
            }
            continue;
        };
        add_to(&mut ledger.facts.waiters, Some((lock.clone(), place())), seconds);
        let releaser =
            totals.wakers.get(&number).and_then(|wakers| wakers.iter().max_by(|a, b| a.1.total_cmp(b.1)));
        add_to(
            &mut ledger.facts.releasers,
            releaser.map(|(stack, _)| (lock.clone(), Some(stacks.summary(*stack)))),
            seconds,
        );
        if releaser.is_some_and(|(stack, _)| stacks.background_job(*stack).is_some()) {
            ledger.facts.released_by_background.insert(lock.clone());
        }
        let on_lock = |cause, mechanism| Key::new(cause, mechanism).about(Subject::Lock(lock.clone()));
        for (holdup, behind) in behind_causes(times) {
            // A holder that the database's own threads keep off the CPU is still contention.
            let from_outside =
                [Cause::Neighbour, Cause::Throttled].map(|cause| (cause, ledger.rival_share(cause)));
            let itself = [(holdup, 1.0)];
            for (holdup, share) in if holdup == Cause::Cpu { &from_outside[..] } else { &itself } {
                let (key, behind) =
                    (on_lock(*holdup, Mechanism::Behind), behind * part.share * load_share * share);
                ledger.charge(Waits { key, site: number, seconds: behind, each }, part.purpose);
                seconds -= behind;
            }
        }
        ledger.charge(
            Waits { key: on_lock(cause, Mechanism::Waiting), site: number, seconds, each },
            part.purpose,
        );
    }
    ledger.stopped_share = if all > 0.0 { stopped / all } else { 0.0 };
}

fn cause_of(class: Class) -> Option<Cause> {
    Some(match class {
        Class::Disk => Cause::Disk,
        Class::Fsync => Cause::Fsync,
        Class::Lock => Cause::Lock,
        Class::Allocator => Cause::Allocator,
        Class::Memory => Cause::Memory,
        Class::Network => Cause::Network,
        Class::Stopped => Cause::Stopped,
        Class::Other => Cause::Unexplained,
        Class::Cpu | Class::Runqueue | Class::Idle => return None,
    })
}
