//! The class of each of PostgreSQL's wait events.

use super::Class;

/// The events of a parallel query. Its workers account for the time in which they are waited for.
const PARALLEL: [&str; 5] = ["executegather", "parallel", "hash", "messagequeue", "bgworker"];

/// `in_backend` says that the process serves a client. None for a type of event that we do not know.
pub fn class_of(event: &str, in_backend: bool) -> Option<Class> {
    // PostgreSQL 17 changed the capitals of many names.
    let event = event.to_ascii_lowercase();
    // A background process that waits for others has nothing else to do.
    let if_in_backend = |class| if in_backend { class } else { Class::Idle };
    Some(match event.split_once(':').unwrap_or((&event, "")) {
        ("io", name) if name.contains("sync") || name == "relationmapreplace" => Class::Fsync,
        ("io", "dsmallocate" | "dsmfillzerowrite") => Class::Memory,
        // Whoever holds AioUringCompletion is waiting for the very I/O that the others want.
        ("io", _) | ("ipc", "bufferio") | ("lwlock", "aiouringcompletion") => Class::Disk,
        ("lwlock" | "lock" | "bufferpin" | "buffer", _) | ("timeout", "spindelay") => Class::Lock,
        (
            "ipc",
            "xactgroupupdate" | "procarraygroupupdate" | "btreepage" | "safesnapshot" | "multixactcreation",
        ) => Class::Lock,
        ("client", "clientwrite") | ("ipc", "syncrep" | "appendready") => Class::Network,
        ("client", "libpqwalreceiverconnect" | "libpqwalreceiverreceive" | "waitforstandbyconfirmation") => {
            if_in_backend(Class::Network)
        }
        ("client" | "activity", _) => Class::Idle,
        ("ipc", name) if PARALLEL.iter().any(|prefix| name.starts_with(prefix)) => Class::Idle,
        ("ipc", _) | ("timeout", "registersyncrequest" | "vacuumtruncate") => if_in_backend(Class::Lock),
        ("timeout", "pgsleep") => Class::Other,
        ("timeout" | "extension" | "injectionpoint", _) => if_in_backend(Class::Other),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashMap;

    /// Each version's events, as the servers themselves name them.
    fn events() -> impl Iterator<Item = String> {
        include_str!("../../../symbols/src/postgres_wait_events.txt").lines().flat_map(|line| {
            let mut words = line.split(' ').skip(1);
            let kind = words.next().unwrap();
            words.filter(|name| *name != "-").map(move |name| format!("{kind}:{name}"))
        })
    }

    #[test]
    fn every_event_of_every_version_has_one_class_however_it_is_spelled() {
        let mut classes = HashMap::new();
        for event in events() {
            let class = class_of(&event, true).unwrap_or_else(|| panic!("{event} has no class"));
            assert_eq!(*classes.entry(event.to_lowercase()).or_insert(class), class, "{event}");
            let holds_up = ["IO:", "Lock:", "LWLock:", "BufferPin:", "Timeout:"];
            assert!(class != Class::Idle || !holds_up.iter().any(|kind| event.starts_with(kind)), "{event}");
        }
        assert!(classes.len() > 250);
    }

    #[test]
    fn events_have_the_class_of_what_they_wait_for() {
        for (event, in_backend, in_background) in [
            ("IO:AioIoCompletion", Class::Disk, Class::Disk),
            ("IO:AioIoUringExecution", Class::Disk, Class::Disk),
            ("LWLock:AioUringCompletion", Class::Disk, Class::Disk),
            ("IO:WalSync", Class::Fsync, Class::Fsync),
            ("IPC:ProcArrayGroupUpdate", Class::Lock, Class::Lock),
            ("IPC:ProcarrayGroupUpdate", Class::Lock, Class::Lock),
            ("IPC:CheckpointDone", Class::Lock, Class::Idle),
            ("IPC:SyncRep", Class::Network, Class::Network),
            ("IPC:BgworkerStartup", Class::Idle, Class::Idle),
            ("Timeout:VacuumDelay", Class::Other, Class::Idle),
            ("Activity:IoWorkerMain", Class::Idle, Class::Idle),
        ] {
            assert!(events().any(|known| known == event), "{event}");
            assert_eq!([true, false].map(|it| class_of(event, it).unwrap()), [in_backend, in_background]);
        }
    }
}
