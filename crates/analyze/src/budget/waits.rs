//! The part of a ledger that request threads spent asleep.

use super::facts::{OtherSession, WaitFor, add_to};
use super::ledger::{Ledger, Waits};
use super::{Key, Mechanism, Subject};
use crate::host::Transfer;
use crate::threads::{
    Class, LockKind, Purpose, Role, ThreadTotals, Threads, behind_causes, file_family, short_file_name,
};
use crate::{Activity, Cause};
use hostprof_known::databases::postgres;
use hostprof_recording::WaitKind;

/// Waits of which less than this share is behind I/O are for something else.
const SELDOM: f64 = 0.1;

pub fn add(ledger: &mut Ledger, threads: &Threads, totals: &ThreadTotals) {
    let stacks = threads.stacks();
    let (mut all, mut stopped) = (0.0, 0.0);
    let of_other_sessions = io_of_other_sessions(threads, totals);
    for (number, times, part) in threads.parts(totals) {
        let site = &threads.recording.sites[number];
        let mut seconds = times.asleep * part.share;
        all += (times.asleep + times.cpu + times.queued) * part.share;
        stopped += if part.class == Class::Stopped { seconds } else { 0.0 };
        ledger.awaiting_input += if part.awaits_input && times.count > 0 { seconds } else { 0.0 };
        if part.role == Role::Request
            && times.count > 0
            && part.stack.is_some_and(|it| stacks.is_of_session(it))
        {
            ledger.in_sessions += (times.asleep + times.cpu + times.queued) * part.share;
        }
        ledger.facts.requests += if part.awaits_input { times.count as f64 * part.share } else { 0.0 };
        let Some(cause) = cause_of(part.class).filter(|_| seconds > 0.0) else { continue };
        let each = times.asleep / times.count as f64;
        let transfer = if site.kind == WaitKind::FileWrite { Transfer::Write } else { Transfer::Read };
        let file = site.file.as_deref().map(|path| short_file_name(&file_family(path)).to_owned());
        if let Some(file) = &file {
            *ledger.facts.file_waits.entry((cause, file.clone())).or_default() +=
                times.count as f64 * part.share;
            ledger.facts.tables.extend(threads.table_in(number).map(|table| (file.clone(), table)));
            ledger.facts.devices.extend(site.device.clone().map(|device| (file.clone(), device)));
        }
        let activity = part.stack.and_then(|stack| stacks.activity(stack));
        if part.role == Role::Background {
            add_to(&mut ledger.facts.background_activities, activity.filter(|_| is_io(cause)), seconds);
            add_to(
                &mut ledger.facts.background,
                part.stack.and_then(|stack| stacks.background_job(stack)),
                seconds,
            );
            continue;
        }
        // Another session's waits cost the load nothing. What it holds meanwhile shows as the load's locks.
        let load_share = threads.load_share_at(totals, number);
        for (query, share) in threads.waiters_at(totals, number) {
            let sums = match part.purpose {
                Some(Purpose::Sleep) => &mut ledger.facts.sleeping_sessions,
                _ => &mut ledger.facts.busy_sessions,
            };
            add_to(sums, OtherSession::of(threads, query), seconds * share);
        }
        seconds *= load_share;
        if seconds == 0.0 {
            continue;
        }
        let releaser =
            totals.wakers.get(&number).and_then(|wakers| wakers.iter().max_by(|a, b| a.1.total_cmp(b.1)));
        // A lock that another transaction holds until it commits is a row's, though its code has no names.
        let is_held_to_commit = part.purpose.is_none()
            && part.lock_kind.is_some()
            && !threads.recording.site_names.contains_key(&(number as u64))
            && releaser.is_some_and(|(stack, _)| stacks.activity(*stack) == Some(Activity::Committing));
        let kind = part
            .lock_kind
            .map(|kind| if kind == LockKind::Other && is_held_to_commit { LockKind::Row } else { kind });
        let what = WaitFor {
            purpose: part.purpose,
            activity,
            lock: kind.zip(part.lock.clone()),
            transfer: file.is_some().then_some(transfer),
            is_second_hand: false,
        };
        let waits = |key, seconds| Waits { key, site: number, seconds, each, what: what.clone() };
        let place = || part.stack.map(|stack| stacks.summary(stack));
        let Some(lock) = &part.lock else {
            let key = match file {
                _ if site.kind == WaitKind::Stopped => Key::new(cause, Mechanism::Outside),
                Some(file) => Key::new(cause, Mechanism::Io).about(Subject::File(file)),
                None => Key::new(cause, Mechanism::Waiting).about(place().map(Subject::Code)),
            };
            match part.purpose {
                Some(Purpose::Sleep) => ledger.sleeps.push(waits(key, seconds)),
                _ => ledger.charge(waits(key, seconds)),
            }
            continue;
        };
        add_to(&mut ledger.facts.waiters, Some((lock.clone(), place())), seconds);
        add_to(
            &mut ledger.facts.releasers,
            releaser.map(|(stack, _)| (lock.clone(), Some(stacks.summary(*stack)))),
            seconds,
        );
        let on_lock = |cause, mechanism| Key::new(cause, mechanism).about(Subject::Lock(lock.clone()));
        let is_of_transaction = matches!(kind, Some(LockKind::Row | LockKind::Table | LockKind::Metadata))
            || lock == postgres::ADVISORY_LOCK;
        // A commit that waits its turn at a log which is being synced waits for the disk, though the thread
        // that wakes it may not be the one that synced.
        let is_group_commit = kind == Some(LockKind::Log)
            && part.purpose == Some(Purpose::Commit)
            && ledger.facts.has_durable_commits(ledger.seconds, ledger.ops);
        let stretch = if is_group_commit {
            stretch_of_io(times.asleep, &Vec::from_iter(behind_causes(times)))
        } else {
            1.0
        };
        for (holdup, behind) in behind_causes(times) {
            let behind = if is_io(holdup) { behind * stretch } else { behind };
            // A holder that the database's own threads keep off the CPU is still contention.
            let from_outside =
                [Cause::Neighbour, Cause::Throttled].map(|cause| (cause, ledger.rival_share(cause)));
            let itself = [(holdup, 1.0)];
            for (holdup, share) in if holdup == Cause::Cpu { &from_outside[..] } else { &itself } {
                let (key, behind) =
                    (on_lock(*holdup, Mechanism::Behind), behind * part.share * load_share * share);
                match is_of_transaction || of_other_sessions.contains(holdup) {
                    true => ledger.behind_holders.push(waits(key, behind)),
                    false => ledger.charge(waits(key, behind)),
                }
                seconds -= behind;
            }
        }
        ledger.charge(waits(on_lock(cause, Mechanism::Waiting), seconds));
    }
    ledger.stopped_share = if all > 0.0 { stopped / all } else { 0.0 };
}

/// The kinds of I/O of which sessions that are not the load's did most. Any lock that is behind such I/O
/// is held by one of them, or by a session that queues behind it.
fn io_of_other_sessions(threads: &Threads, totals: &ThreadTotals) -> Vec<Cause> {
    let is_theirs = |cause: &Cause| {
        let waits = threads.parts(totals).filter(|(.., part)| cause_of(part.class) == Some(*cause));
        let surplus = waits.map(|(number, times, part)| {
            let of_others = 1.0 - threads.load_share_at(totals, number);
            times.asleep * part.share * (of_others - 0.5)
        });
        surplus.sum::<f64>() > 0.0
    };
    [Cause::Disk, Cause::Fsync].into_iter().filter(is_theirs).collect()
}

fn is_io(cause: Cause) -> bool {
    matches!(cause, Cause::Disk | Cause::Fsync)
}

/// The factor by which a site's waits behind I/O would cover all that were not seen to be behind anything else.
fn stretch_of_io(asleep: f64, behind: &[(Cause, f64)]) -> f64 {
    let sum =
        |of_io| behind.iter().filter(|(cause, _)| is_io(*cause) == of_io).map(|(_, it)| it).sum::<f64>();
    let (io, rest) = (sum(true), asleep - sum(false));
    if io > SELDOM * rest { (rest / io).max(1.0) } else { 1.0 }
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
