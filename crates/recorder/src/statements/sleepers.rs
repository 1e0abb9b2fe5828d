//! Reads the statements of threads that were asleep before tracing began. The kernel copies a
//! statement only as its thread runs, and these may not run again for long.

use hostprof_collect::sched::{Seen, SiteId, Sites, StatementSample};
use hostprof_statements::{Dialect, shape};
use hostprof_symbols::{Session, SessionLayout, Symbolizer};

/// Reading a large idle pool would delay the start, and few of its sessions hold a lock.
const MOST_IDLE_SESSIONS: usize = 1024;

pub struct Sleeper {
    pub thread: u32,
    pub at_ns: u64,
    pub dialect: Dialect,
    pub shape: Option<String>,
    /// None if it waits for its client.
    pub site: Option<SiteId>,
    /// Its process, and the descriptor of its client's socket.
    pub socket: Option<(u32, u32)>,
}

#[derive(Default)]
pub struct Sleepers {
    /// Of the latest process, whose threads come one after another.
    layout: Option<(u32, Option<SessionLayout>)>,
    idle_sessions: usize,
}

impl Sleepers {
    /// None for any other kind of sample, and for a thread that serves no session.
    pub fn read(
        &mut self,
        sample: &StatementSample,
        sites: &Sites,
        symbolizer: &mut Symbolizer,
    ) -> Option<Sleeper> {
        let Seen::Asleep { site, pid, tid, thread_pointer } = sample.seen else { return None };
        let is_idle = sites.is_idle(site);
        if is_idle && self.idle_sessions >= MOST_IDLE_SESSIONS {
            return None;
        }
        self.layout.take_if(|(latest, _)| *latest != pid);
        let find = || (pid, symbolizer.session_layout(pid).and_then(Result::ok));
        let layout = self.layout.get_or_insert_with(find).1.as_ref()?;
        self.idle_sessions += usize::from(is_idle);
        let Session { text, is_last, socket } = layout.read(tid, thread_pointer)?;
        Some(Sleeper {
            thread: sample.thread,
            at_ns: sample.at_ns,
            dialect: layout.dialect,
            shape: shape(layout.dialect, &text, text.len() == Session::MAX_TEXT_BYTES),
            site: (!is_idle && !is_last).then_some(site),
            socket: socket.map(|descriptor| (pid, descriptor)),
        })
    }
}
