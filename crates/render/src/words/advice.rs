//! What to change, or to record next. Each is one sentence.

use super::blockers::{session_of, statement};
use super::settings;
use hostprof_analyze::budget::OtherSession;
use hostprof_analyze::causes::Advice;

pub fn advice(advice: &Advice) -> String {
    let sentence = match advice {
        Advice::Revisit(change) => &format!("Check that this is meant: {}.", settings::change(change)),
        Advice::RevisitIndex(index) => &format!("Check that this is meant: {}.", settings::index(index, 0)),
        Advice::CheckSession(OtherSession { client, statement: text }) => {
            &format!("Check that this is meant: {} runs {}.", session_of(client), statement(text))
        }
        Advice::LookAt(name, Some(value)) => {
            &format!("The setting to look at is {name}, which is {}.", settings::value(name, value))
        }
        Advice::LookAt(name, None) => &format!("The setting to look at is {name}."),
        Advice::CheckPlan => "Check the plan, and the indexes that it could use.",
        Advice::CheckIndexes => "Check which indexes each write must update.",
        Advice::Prepare => "Prepare each statement once, and reuse it.",
        Advice::KeepConnections => "Keep the connections open, or pool them.",
        Advice::CommitLessOften => "Commit less often, by putting more statements into each transaction.",
        Advice::EndOldSnapshot => "Look for an old transaction, or a vacuum or purge that has fallen behind.",
        Advice::SpreadRows => "Spread the writes over more rows, or commit sooner.",
        Advice::EndBlocker => "Stop that session, or have it release the lock sooner.",
        Advice::GrowPool => "Raise the size of the pool.",
        Advice::ReduceConflicts => "Check the isolation level, and which rows the transactions share.",
        Advice::StopNeighbour(name) => {
            let name = name.as_deref().unwrap_or("the other work");
            &format!("Stop {name}, or run it outside the benchmark.")
        }
        Advice::StopSession => "Stop that session, or run it outside the benchmark.",
        Advice::FindDiskUser => {
            "Find which process it is with `pidstat -d`, and stop it or move it to another disk."
        }
        Advice::GiveCpus => "Check the server's CPU affinity and the number of clients.",
        Advice::RaiseQuota => "Raise the cgroup's CPU quota, or give it a cpuset instead.",
        Advice::AvoidSteal => "Repeat the run on a dedicated instance, or when the hypervisor is quieter.",
        Advice::CheckDevice(name) => &format!("Find what else uses {name}, or what limits it."),
        Advice::PreloadAllocator => "Preload jemalloc or tcmalloc, or raise MALLOC_ARENA_MAX.",
        Advice::TuneAllocator => "Give the allocator more arenas or larger thread caches.",
        Advice::CheckMemory => {
            "Check free memory, the cgroup's limit, and the THP enabled and defrag settings."
        }
        Advice::FasterLink => {
            "Check that the client keeps reading, then try a faster link or smaller replies."
        }
        Advice::FindStopper => "Find what stops the server: SIGSTOP, a debugger, a snapshot or a freezer.",
        Advice::MoveClient => "Run the load generator on other CPUs or another host.",
        Advice::RemoveSleep => "Check that the load is meant to sleep.",
        Advice::RecordReplica => {
            "Record the replica too and give both recordings, to tell its own delay from the link's."
        }
        Advice::RecordProxy(name) => {
            &format!("Record {name} too and give both recordings, to see what it does.")
        }
        Advice::RecordClient => {
            "The server cannot tell think time from a round trip or a proxy, so record the client's host and any proxy too."
        }
        Advice::RecordStatements => "No statements were recorded, so record again to see which one it is.",
        Advice::Trace => "Record as root, with eBPF, to see the functions and the waits.",
        Advice::Interleave => "A host that runs slower does this too, so repeat the two sides in turns.",
    };
    sentence.into()
}
