//! What to try about a cause.

use hostprof_analyze::causes::Advice;

pub fn advice(advice: &Advice) -> String {
    let sentence = match advice {
        Advice::StopNeighbour(name) => {
            let name = name.as_deref().unwrap_or("the other work");
            &format!("Stop {name}, or pin it and the database to different CPUs.")
        }
        Advice::TraceFunctions => "Record as root, with eBPF, to see which functions.",
        Advice::TraceWaits => "Record as root, with eBPF, to see the waits.",
        Advice::SeeFlameGraph => "See what calls these functions in the flame graph of the HTML report.",
        Advice::GiveCpus => {
            "Most of this is a longer wait for a CPU, not more work: check the affinity and the number of clients."
        }
        Advice::RaiseQuota => "Raise the cgroup's CPU quota, or give it a cpuset instead.",
        Advice::AvoidSteal => "Repeat the run on a dedicated instance, or when the hypervisor is quieter.",
        Advice::CacheReads => "Give the database a cache that holds the working set, or a faster device.",
        Advice::WriteLess => {
            "The time is in writes: try a larger log or cache, fewer temporary files, or a faster device."
        }
        Advice::CheckDurability => {
            "Check that the durability settings are as meant; then try larger commit groups or a faster log device."
        }
        Advice::SyncLess => {
            "Few commits wait for a sync of their own: check checkpoints and flushing, or try a faster device."
        }
        Advice::MakeRoom => {
            "Requests wait for room in the log or the cache: make it larger, or let the database flush faster."
        }
        Advice::HelpBackground => {
            "Requests wait for background work: give it more threads or larger buffers, or less to do."
        }
        Advice::ShortenLock => "Shorten or partition what this lock guards, or try fewer clients.",
        Advice::PreloadAllocator => "Preload jemalloc or tcmalloc, or raise MALLOC_ARENA_MAX.",
        Advice::TuneAllocator => "Give the allocator more arenas or larger thread caches.",
        Advice::CheckMemory => {
            "Check free memory, the cgroup's limit, and the THP enabled and defrag settings."
        }
        Advice::RecordReplica => {
            "Commits wait for a replica: record it too, to tell its own delay from the link's."
        }
        Advice::FasterLink => {
            "Replies wait to be sent: check that the client keeps reading, then try a faster link or smaller replies."
        }
        Advice::FindStopper => "Find what stops the server: SIGSTOP, a debugger, a snapshot or a freezer.",
        Advice::MoveClient => "Run the load generator on other CPUs or another host.",
        Advice::CheckClient => {
            "The database was waiting: check the load generator's think time, retries and CPU, any pooler or proxy, and the round trip."
        }
        Advice::RemoveSleep => "The load's own statements sleep: check that this is meant.",
        Advice::SeeOtherWaits => {
            "See the waits of classes other and idle in `hostprof report --format json`."
        }
    };
    sentence.into()
}
