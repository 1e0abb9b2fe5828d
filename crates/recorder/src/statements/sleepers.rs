//! Reads the statements of threads that went to sleep while they were not traced. The kernel copies a
//! statement only as its thread runs, and these may not run again for long.

use hostprof_collect::sched::{Peer, Seen, SiteId, Sites, StatementSample};
use hostprof_statements::{Dialect, shape};
use hostprof_symbols::{Session, SessionLayout, Symbolizer};
use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;

/// Reading a large idle pool would delay the start, and few of its sessions hold a lock.
const MOST_IDLE_SESSIONS: usize = 1024;
const MOST_LAYOUTS: usize = 64;

pub struct Sleeper {
    pub thread: u32,
    pub at_ns: u64,
    pub dialect: Dialect,
    pub shape: Option<String>,
    /// None if it waits for its client.
    pub site: Option<SiteId>,
    /// Its process, and the descriptor of its client's socket.
    pub socket: Option<(u32, u32)>,
    /// The other end of that socket, as far as it is known.
    pub peer: Option<Peer>,
}

#[derive(Default)]
pub struct Sleepers {
    /// By address space.
    layouts: HashMap<u32, Option<SessionLayout>>,
    /// Those read since the ring was last empty.
    pub idle_sessions: usize,
}

impl Sleepers {
    /// None for any other kind of sample, and for a thread that serves no session.
    pub fn read(
        &mut self,
        sample: &StatementSample,
        sites: &Sites,
        symbolizer: &mut Symbolizer,
    ) -> Option<Sleeper> {
        let Seen::Asleep { site, pid, tid, address_space, thread_pointer } = sample.seen else { return None };
        let is_idle = sites.is_idle(site);
        if is_idle && self.idle_sessions >= MOST_IDLE_SESSIONS {
            return None;
        }
        if self.layouts.len() >= MOST_LAYOUTS {
            self.layouts.clear();
        }
        let find = || symbolizer.session_layout(pid).and_then(Result::ok);
        let layout = self.layouts.entry(address_space).or_insert_with(find).as_ref()?;
        self.idle_sessions += usize::from(is_idle);
        let Session { text, is_last, socket } = layout.read(tid, thread_pointer)?;
        let inode =
            socket.and_then(|descriptor| std::fs::metadata(format!("/proc/{pid}/fd/{descriptor}")).ok());
        let peer = inode.map(|file| file.ino()).map(|socket| {
            sample
                .peer
                .clone()
                .filter(|peer| peer.socket == socket)
                .unwrap_or(Peer { socket, ..Peer::default() })
        });
        Some(Sleeper {
            peer,
            thread: sample.thread,
            at_ns: sample.at_ns,
            dialect: layout.dialect,
            shape: shape(layout.dialect, &text, text.len() == Session::MAX_TEXT_BYTES),
            site: (!is_last).then_some(site),
            socket: socket.map(|descriptor| (pid, descriptor)),
        })
    }
}
