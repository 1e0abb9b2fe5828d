//! One line on what to try about a cause.

use super::Cause;
use super::evidence::Comparison;
use super::ledger::Way;

pub fn for_cause(cause: Cause, comparison: &Comparison) -> String {
    let lines = comparison.lines(cause, 1.0);
    let rival = lines.iter().find_map(|(way, _)| match way {
        Way::Queued(name) | Way::ClientQueued(name) => name.as_deref(),
        _ => None,
    });
    let shares_cpus =
        matches!(lines.first(), Some((Way::Queued(_) | Way::ClientQueued(_) | Way::Backlog, _)));
    let of_background = &comparison.after.ledger.facts.released_by_background;
    let advice = match cause {
        Cause::Neighbour => {
            return format!(
                "Stop {}, or pin it and the database to different CPUs.",
                rival.unwrap_or("the other work")
            );
        }
        Cause::Cpu if !comparison.after.ledger.is_traced => {
            "Record as root, with eBPF, to see which functions."
        }
        Cause::Cpu => "See what calls these functions in the flame graph of the HTML report.",
        Cause::Throttled => "Raise the cgroup's CPU quota, or give it a cpuset instead.",
        Cause::Steal => "Repeat the run on a dedicated instance, or when the hypervisor is quieter.",
        Cause::Disk => "Give the database a cache that holds the working set, or a faster device.",
        Cause::Fsync => {
            "Check that the durability settings are as meant; then try larger commit groups or a faster log device."
        }
        Cause::Lock
            if lines
                .iter()
                .any(|(way, _)| matches!(way, Way::Waiting(lock) if of_background.contains(lock))) =>
        {
            "Requests wait for background work: give it more threads or larger buffers, or less to do."
        }
        Cause::Lock => "Shorten or partition what this lock guards, or try fewer clients.",
        Cause::Allocator => "Preload jemalloc or tcmalloc, or raise MALLOC_ARENA_MAX.",
        Cause::Memory => "Check free memory, the cgroup's limit, and the THP enabled and defrag settings.",
        Cause::Network => "Use a faster link or smaller replies, or move the client nearer.",
        Cause::Stopped => "Find what stops the server: SIGSTOP, a debugger, a snapshot or a freezer.",
        Cause::Client if shares_cpus => "Run the load generator on other CPUs or another host.",
        Cause::Client => {
            "The database was waiting: check the load generator's think time, its CPU and the round trip."
        }
        Cause::Unexplained if !comparison.after.ledger.is_traced => {
            "Record as root, with eBPF, to see the waits."
        }
        Cause::Unexplained => "See the waits of classes other and idle in `hostprof report --format json`.",
    };
    advice.into()
}
