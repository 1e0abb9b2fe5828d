//! The class of a server's own wait events.

use super::Class;
use hostprof_known::databases::{WaitClass, postgres};

/// `in_backend` says that the process serves a client. None for a type of event that we do not know.
pub fn class_of(event: &str, in_backend: bool) -> Option<Class> {
    Some(match postgres::wait_event_class(event, in_backend)? {
        WaitClass::Disk => Class::Disk,
        WaitClass::Fsync => Class::Fsync,
        WaitClass::Idle => Class::Idle,
        WaitClass::Lock => Class::Lock,
        WaitClass::Memory => Class::Memory,
        WaitClass::Network => Class::Network,
        WaitClass::Other => Class::Other,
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
