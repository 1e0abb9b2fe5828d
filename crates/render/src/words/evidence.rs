//! The phrases that back a cause.

use super::activity::activity as activity_name;
use super::blockers::{blocker, session_of, statement, waiter};
use super::host::observation;
use crate::units::{duration, grouped, number, short_unit, signed, then_and_now};
use hostprof_analyze::Cause;
use hostprof_analyze::budget::{Key, Measure, Mechanism, Method, Subject};
use hostprof_analyze::causes::{Amount, Evidence, Per, Ranking, Sampled, WaitCount};
use hostprof_analyze::threads::NO_STATEMENT;

pub fn evidence(evidence: &Evidence) -> String {
    match evidence {
        Evidence::Line { key, amount, place, waits, table } => {
            line(key, *amount, place.as_deref(), waits.as_ref(), table.as_deref())
        }
        Evidence::Statement(text, amount) => format!("{} in {}", time(*amount), statement(text)),
        Evidence::Blocked(blocked, amount) => {
            format!("{}: {}, {}", time(*amount), waiter(blocked), blocker(&blocked.blocker))
        }
        Evidence::ReleasedBy(place) => format!("released by {place}"),
        Evidence::Largest(ranking, entries) => {
            let heading = match ranking {
                Ranking::Programs => "CPU by program",
                Ranking::Functions => "Functions",
                Ranking::Binaries => "By binary",
                Ranking::BackgroundJobs => "Background work meanwhile",
            };
            let entries = entries.iter().map(|(name, amount)| format!("{name} {}", time(*amount)));
            format!("{heading}: {}", Vec::from_iter(entries).join(", "))
        }
        Evidence::Activities(parts) => {
            let parts = parts.iter().map(|(activity, part)| with_error(activity_name(*activity), part));
            format!("By activity: {}", Vec::from_iter(parts).join(", "))
        }
        Evidence::Callers(parts) => {
            let parts = parts.iter().map(|(function, part)| with_error(function, part));
            format!("By caller: {}", Vec::from_iter(parts).join(", "))
        }
        Evidence::SpreadEvenly { samples } => {
            format!(
                "No function's share of the CPU time moved by more than the error of {} samples",
                grouped(*samples)
            )
        }
        Evidence::Host(seen) => observation(seen),
    }
}

pub fn method(method: &Method) -> String {
    let sentence = match method {
        Method::Traced => "Causes come from the request threads' time, traced with eBPF.",
        Method::FromProc => {
            "Without eBPF, causes come from /proc: the CPU and run-queue time of all the target's \
                             threads, and as an estimate the time of its disks. Waits for locks are not seen."
        }
        Method::ElapsedAsBusyTime => "With no feed, elapsed time is split as the threads' busy time is.",
        Method::WorkersAsClients(count) => &format!(
            "The feed names no client count; the {} active request threads stand in.",
            number(*count)
        ),
        Method::NoMeanLatency => {
            "The feed gives no mean latency, so this is the time that requests spent in the target."
        }
        Method::ScaledDown => {
            "Threads were busy for longer than clients waited, so their time is scaled down to fit."
        }
        Method::Overdue => {
            "Requests that came due during a stall are put to what caused the stall: an estimate."
        }
        Method::Retries => {
            "The time of retries goes by the share of the attempts that were rolled back: an estimate."
        }
        Method::Backlog => {
            "Requests that queued for a worker are put to what the workers were busy with: an estimate."
        }
    };
    sentence.into()
}

/// Who had the CPU, such as `neighbour (gzip)`.
pub fn cpu_holder(cause: Cause, name: Option<&str>) -> String {
    match name {
        Some(name) => format!("{} ({name})", cause.name()),
        None if cause == Cause::Cpu => "the target's own threads".into(),
        None => cause.name().into(),
    }
}

fn time(Amount { value, measure, is_change }: Amount) -> String {
    let format = |value| {
        if measure == Measure::BusyThreads { format!("{} s/s", number(value)) } else { duration(value) }
    };
    if is_change { signed(value, format) } else { format(value) }
}

/// Such as `planning +18.0 µs ± 2.4 µs`.
fn with_error(name: &str, Sampled { amount, error, is_background }: &Sampled) -> String {
    let place = if *is_background { " (background)" } else { "" };
    format!(
        "{name}{place} {} ± {}",
        time(*amount),
        time(Amount { value: *error, is_change: false, ..*amount })
    )
}

fn line(
    key: &Key,
    amount: Amount,
    place: Option<&str>,
    waits: Option<&WaitCount>,
    table: Option<&str>,
) -> String {
    const UNKNOWN: &str = "an unknown place";
    let (cause, time, name) = (key.cause, time(amount), key.subject_name().unwrap_or(UNKNOWN));
    let name = &table.map_or(name.into(), |table| format!("{table} ({name})"));
    let place = match (&key.subject, place.unwrap_or(UNKNOWN)) {
        (Some(Subject::Lock(lock)), place) if place.starts_with(lock) => format!("in {place}"),
        (Some(Subject::Lock(lock)), place) => format!("on {lock}, in {place}"),
        (
            Some(
                Subject::File(_)
                | Subject::Device(_)
                | Subject::Process(_)
                | Subject::Code(_)
                | Subject::Session { .. },
            )
            | None,
            _,
        ) => format!("in {name}"),
    };
    match key.mechanism {
        Mechanism::Running => format!("{time} {}", activity(cause)),
        Mechanism::Spinning if cause == Cause::Lock => format!("{time} {}, in {name}", activity(cause)),
        Mechanism::Spinning => format!("{time} on a CPU spinning for {}, in {name}", holdup(cause)),
        Mechanism::Queued => format!("{time} in the run queue, {}", rival(key)),
        Mechanism::ClientQueued => format!("{time} while the client waited for a CPU, {}", rival(key)),
        Mechanism::Io => match waits.map(|waits| wait_count(cause, waits)) {
            None => format!("{time} of I/O time on {name}"),
            Some(waits) if amount.value == 0.0 => format!("by background threads on {name}: {waits}"),
            Some(waits) => format!("{time} on {name}: {waits}"),
        },
        Mechanism::Waiting => format!("{time} waiting {place}"),
        Mechanism::Behind => format!("{time} waiting for {}, {place}", holdup(cause)),
        Mechanism::Backlog
            if matches!(cause, Cause::Client | Cause::Neighbour | Cause::Throttled | Cause::Steal) =>
        {
            format!("{time} queued for a worker that it kept off the CPU (an estimate)")
        }
        Mechanism::Backlog => format!("{time} queued for a worker that was busy with it (an estimate)"),
        Mechanism::Overdue => format!("{time} queued in the load generator during these waits (an estimate)"),
        Mechanism::Meanwhile => {
            format!("{time} off the CPU while the disk was busy with syncs (an estimate)")
        }
        Mechanism::Connecting => format!("{time} while clients waited for new connections (an estimate)"),
        Mechanism::Crowded if cause == Cause::Neighbour => {
            let name = key.subject_name().unwrap_or("other processes");
            format!("{time} behind the target's own threads, on the CPUs that {name} left it (an estimate)")
        }
        Mechanism::Crowded => {
            format!("{time} while background work took CPUs from the requests and the client (an estimate)")
        }
        Mechanism::Outside if cause == Cause::Pool => {
            format!("{time} queued for a connection in {}", key.subject_name().unwrap_or("a pool"))
        }
        Mechanism::Outside => format!("{time} {}", outside(cause)),
    }
}

/// Such as `0.00 → 0.41 fsyncs/tx`.
fn wait_count(cause: Cause, WaitCount { sides, per }: &WaitCount) -> String {
    let per = match per {
        Per::Unit(unit) => &format!("/{}", short_unit(unit)),
        Per::Run => "",
        Per::Second => "/s",
    };
    format!("{} {}{per}", then_and_now(sides), if cause == Cause::Fsync { "fsyncs" } else { "waits" })
}

fn rival(key: &Key) -> String {
    if let Some(Subject::Session { client, statement: text }) = &key.subject {
        let running =
            if text == NO_STATEMENT { String::new() } else { format!(" that ran {}", statement(text)) };
        return format!("behind {}{running}", session_of(client));
    }
    if let Some(name) = key.subject_name() {
        return format!("behind {name}");
    }
    use Cause::*;
    match key.cause {
        Throttled => "held back by the cgroup's CPU quota".into(),
        Neighbour => "behind other processes, the load generator among them".into(),
        Cpu | Retries => "behind the target's own threads, or as an idle CPU woke up".into(),
        Fsync => "behind threads that were inside fsync or spinning for it".into(),
        Client => "as an idle CPU woke up".into(),
        Steal | Disk | Lock | Allocator | Memory | Network | Stopped | Pool | Unexplained => {
            format!("behind threads that were {}", activity(key.cause))
        }
    }
}

fn activity(cause: Cause) -> &'static str {
    use Cause::*;
    match cause {
        Fsync => "on a CPU inside fsync",
        Disk => "on a CPU submitting I/O",
        Lock => "on a CPU spinning or in futex calls",
        Allocator => "on a CPU in the allocator's locks and mappings",
        Memory => "on a CPU in huge page faults, compaction or reclaim",
        Steal => "on or awaiting a CPU that the hypervisor had taken",
        Cpu | Neighbour | Throttled | Network | Stopped | Pool | Retries | Client | Unexplained => "on a CPU",
    }
}

fn holdup(cause: Cause) -> &'static str {
    use Cause::*;
    match cause {
        Fsync => "another thread's fsync",
        Disk => "another thread's disk I/O",
        Memory => "a thread stalled on memory",
        Allocator => "a thread stuck in the allocator",
        Network => "a thread blocked on the network",
        Stopped => "a stopped thread",
        Throttled => "a throttled thread",
        Neighbour => "a thread that a neighbour kept off the CPU",
        Cpu | Steal | Lock | Pool | Retries | Client | Unexplained => "another thread",
    }
}

fn outside(cause: Cause) -> &'static str {
    use Cause::*;
    match cause {
        Stopped => "with the target stopped by a signal, a debugger or a freezer",
        Network => "with workers waiting for input and the link full",
        Retries => "in the round trips of attempts that were rolled back",
        Client => "between requests, with workers waiting for input and the link not full",
        Cpu | Neighbour | Throttled | Steal | Disk | Fsync | Lock | Allocator | Memory | Pool
        | Unexplained => "that no measured thread time accounts for",
    }
}
