//! Where a feed comes from, which server it is about, and so which recorders count it.

use super::connections::Connections;
use crate::processes::{are_related, lineage};
use crate::user::User;
use hostprof_collect::host::running_servers;
use hostprof_feed::Event;
use serde::{Deserialize, Serialize};
use std::time::{Duration, Instant};

/// A feed that starts run after run must not keep the recorder reading /proc.
const LOOKUP_PAUSE: Duration = Duration::from_millis(250);

/// Whose feeds a recorder counts.
#[derive(Clone, Debug)]
pub enum Scope {
    /// The sidecar's: those of everyone who may reach it.
    Shared,
    /// Its own user's, unless they are about another server. With a load, only that load's throughput.
    Personal { targets: Vec<u32>, has_load: bool },
}

/// The `record` commands whose load a process is part of. It is inherited through the environment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Enclosing {
    recorders: Vec<u32>,
    /// Those of the innermost one.
    targets: Vec<u32>,
}

impl Enclosing {
    pub const VARIABLE: &str = "HOSTPROF_RECORDING";

    pub fn inherited() -> Self {
        std::env::var(Self::VARIABLE)
            .ok()
            .and_then(|text| serde_json::from_str(&text).ok())
            .unwrap_or_default()
    }

    /// For the load that this process is about to start.
    pub fn of_own_load(targets: &[u32]) -> Self {
        let is_root = |pid: &u32| lineage(*pid).nth(1).is_none_or(|parent| !targets.contains(&parent));
        let recorders = [Self::inherited().recorders, vec![std::process::id()]].concat();
        Self { recorders, targets: targets.iter().copied().filter(is_root).collect() }
    }
}

/// A feed's first line.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Hello {
    pid: u32,
    /// The user behind sudo, if there is one.
    pub user: u32,
    pub is_poller: bool,
    pub enclosing: Enclosing,
}

impl Hello {
    pub fn own() -> Self {
        let user = User::invoking().unwrap_or_default().uid();
        Self { pid: std::process::id(), user, is_poller: false, enclosing: Enclosing::inherited() }
    }
}

/// Who sent an entry, and what is known of the server that it is about.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub user: u32,
    /// The database servers that it is connected to. Empty for a poller of another host.
    connected: Option<Vec<u32>>,
    /// All database servers that were running then.
    databases: Vec<u32>,
    /// The target of the `record` whose load it is.
    named: Vec<u32>,
}

impl Origin {
    /// Whether it is about these processes, where that can be told. Connections say nothing about a
    /// target that is no database, such as a backup that is recorded beside the benchmark.
    pub fn concerns(&self, targets: &[u32]) -> Option<bool> {
        match &self.connected {
            Some(servers) if are_related(&self.databases, targets) => Some(are_related(servers, targets)),
            _ if self.named.is_empty() || targets.is_empty() => None,
            _ => Some(are_related(&self.named, targets)),
        }
    }
}

/// The process at the other end of a recorder's connection.
#[derive(Default)]
pub struct Peer {
    pid: u32,
    pub origin: Origin,
    is_poller: bool,
    is_in_our_load: bool,
    is_in_another_load: bool,
    looked_up: Option<Instant>,
}

impl Peer {
    pub fn new(pid: u32, user: u32) -> Self {
        // A load may clear its environment, or leave its parent, but it seldom does both.
        let is_in_our_load = lineage(pid).any(|ancestor| ancestor == std::process::id());
        Self { pid, origin: Origin { user, ..Origin::default() }, is_in_our_load, ..Self::default() }
    }

    pub fn is_this_process(&self) -> bool {
        self.pid == std::process::id()
    }

    pub fn greeted(&mut self, Hello { pid, user, is_poller, enclosing }: Hello) {
        if self.origin.user == 0 {
            self.origin.user = user;
        }
        self.is_poller = is_poller;
        self.is_in_our_load |= enclosing.recorders.contains(&std::process::id());
        let around_us = Enclosing::inherited().recorders;
        self.is_in_another_load = enclosing.recorders.iter().any(|recorder| !around_us.contains(recorder));
        // The pids of another namespace mean other processes here.
        if pid == self.pid && !is_poller {
            self.origin.named = enclosing.targets;
        }
    }

    /// Whether a recorder of this scope takes the event. Windows and ends follow their run's start.
    pub fn counts(&mut self, event: &Event, scope: &Scope) -> bool {
        if self.is_in_our_load || matches!(event, Event::Window(_) | Event::End(_)) {
            return true;
        }
        let has_load = matches!(scope, Scope::Personal { has_load: true, .. });
        match event {
            Event::Start { .. } if has_load && !self.is_poller => return false,
            Event::Mark(_) if has_load => return !self.is_in_another_load,
            Event::Mark(_) => {}
            _ => self.look_up(),
        }
        let Scope::Personal { targets, .. } = scope else { return true };
        let is_sure_needed = has_load && matches!(event, Event::Start { .. });
        self.origin.concerns(targets).unwrap_or(!is_sure_needed)
    }

    fn look_up(&mut self) {
        if self.looked_up.is_some_and(|at| at.elapsed() < LOOKUP_PAUSE) {
            return;
        }
        let origin = &mut self.origin;
        origin.databases = running_servers().iter().map(|server| server.pid).collect();
        origin.connected = None;
        if origin.databases.len() > 1 || self.is_poller || !origin.named.is_empty() {
            let Connections { servers, has_remote } = Connections::of(self.pid, &origin.databases);
            // A benchmark that drives another host may well be recorded on its replica.
            origin.connected = (!servers.is_empty() || self.is_poller && has_remote).then_some(servers);
        }
        self.looked_up = Some(Instant::now());
    }
}
