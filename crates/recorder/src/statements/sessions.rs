//! The sessions that have been heard from: who their clients are, how fast they send requests,
//! and whose locks they have waited for.

use super::history::{History, Shape};
use hostprof_collect::sched::Peer;
use hostprof_recording::{Client, SessionGroup};
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

/// The server never says that a session has ended, so past this many the least lively are forgotten.
const MOST_SESSIONS: usize = 4096;
const BUSY_REQUESTS_A_SECOND: u64 = 32;
const SECOND_NS: u64 = 1_000_000_000;
/// A thread that sleeps again this soon after a timeout is still in the same wait.
const LONGEST_RECHECK_NS: u64 = 5_000_000;

/// The inode of the server's end of its socket.
pub type SessionId = u64;

/// Who held a lock.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Blocker {
    pub session: SessionId,
    /// The statement that took the lock, if it was seen.
    pub locker: Option<Arc<Shape>>,
    /// What the session did during the wait, if that was seen: a statement, or none if it was idle.
    pub meanwhile: Option<Option<Arc<Shape>>>,
}

#[derive(Default)]
pub struct Session {
    pub history: History,
    /// The id of the thread that served it last, if that one was quiet.
    pub tid: Option<u32>,
    client: Client,
    shares_thread: bool,
    heard_ns: u64,
    /// The thread that served it last, and that thread's count of requests.
    counted: (u32, u32),
    /// Since the last tick.
    new_requests: u64,
    this_second: (u64, u64),
    fastest: u64,
    /// Its last wait that no session ended.
    timed_out: Range<u64>,
    /// Its last wait that one did end.
    blocked: Option<(Range<u64>, Blocker)>,
}

impl Session {
    pub fn count_requests(&mut self, thread: u32, requests: u32, at_ns: u64) {
        let (last_thread, last_requests) = std::mem::replace(&mut self.counted, (thread, requests));
        let new = if thread == last_thread { requests.saturating_sub(last_requests).into() } else { 1 };
        self.new_requests += new;
        self.heard_ns = self.heard_ns.max(at_ns);
        let (began_ns, count) = &mut self.this_second;
        *count += new;
        let elapsed_ns = at_ns.saturating_sub(*began_ns);
        self.fastest = self.fastest.max(*count * SECOND_NS / elapsed_ns.max(SECOND_NS));
        if elapsed_ns >= SECOND_NS {
            self.this_second = (at_ns, 0);
        }
    }

    /// Its thread's number in the kernel and its id, if it has never been busy.
    pub fn quiet_thread(&self) -> Option<(u32, u32)> {
        Some((self.counted.0, self.tid.filter(|_| self.fastest < BUSY_REQUESTS_A_SECOND)?))
    }

    /// Its pace is its fastest so far, since a session of the load stays one while it is stalled.
    pub fn group(&self) -> SessionGroup {
        let pace = self.fastest.max(1).ilog2() as u8;
        SessionGroup { client: self.client.clone(), pace, shares_thread: self.shares_thread }
    }
}

#[derive(Default)]
pub struct Sessions {
    by_socket: HashMap<SessionId, Session>,
}

impl Sessions {
    pub fn get(&self, id: SessionId) -> Option<&Session> {
        self.by_socket.get(&id)
    }

    pub fn of(
        &mut self,
        peer: &Peer,
        shares_thread: bool,
        is_command: impl FnOnce(u32) -> bool,
    ) -> &mut Session {
        let session = self.by_socket.entry(peer.socket).or_default();
        session.shares_thread = shares_thread;
        // A session that was found asleep is known by its socket alone, until its thread runs.
        if session.client == Client::Unknown {
            session.client = match (&peer.process, peer.address) {
                (Some((pid, program)), _) if is_command(*pid) => Client::Command(program.clone()),
                (Some((_, program)), _) => Client::Process(program.clone()),
                (None, Some(address)) => Client::Remote(address),
                (None, None) => Client::Unknown,
            };
        }
        session
    }

    /// The session was in its latest statement until then.
    pub fn extend_to(&mut self, id: Option<SessionId>, at_ns: u64) {
        if let Some(session) = id.and_then(|id| self.by_socket.get_mut(&id)) {
            session.history.extend_to(at_ns);
        }
    }

    /// Splits a wait among those who are to blame for it, with the nanoseconds of each.
    ///
    /// Sessions that queue for one lock wake each other in turn, so the part of the wait in which the
    /// waker was itself blocked goes to the waker's blocker.
    pub fn blame(
        &mut self,
        waiter: SessionId,
        statement: Option<&Shape>,
        mut span: Range<u64>,
        waker: Option<SessionId>,
    ) -> Vec<(Blocker, u64)> {
        let waker = waker.filter(|id| !self.get(*id).is_some_and(|it| it.history.is_cancelling()));
        let Some(session) = self.by_socket.get_mut(&waiter) else { return Vec::new() };
        // Servers wake now and then to look for a deadlock or a lost client, and wait on.
        if span.start.saturating_sub(session.timed_out.end) < LONGEST_RECHECK_NS {
            span.start = span.start.min(session.timed_out.start);
        }
        session.timed_out = if waker.is_none() { span.clone() } else { 0..0 };
        let Some((id, holder)) = waker.filter(|id| *id != waiter).and_then(|id| Some((id, self.get(id)?)))
        else {
            return Vec::new();
        };
        let inherited = holder.blocked.as_ref().map(|(blocked, blocker)| {
            (blocker.clone(), blocked.end.min(span.end).saturating_sub(blocked.start.max(span.start)))
        });
        let own_ns = span.end - span.start - inherited.as_ref().map_or(0, |(_, ns)| *ns);
        let own = Blocker {
            session: id,
            locker: holder.history.locker(statement, span.start).cloned(),
            meanwhile: holder.history.during(span.end - own_ns, span.end).map(|shape| shape.cloned()),
        };
        let mut shares: Vec<_> = inherited.into_iter().chain([(own, own_ns)]).collect();
        shares.retain(|(blocker, ns)| *ns > 0 && blocker.session != waiter);
        let main = shares.iter().max_by_key(|(_, ns)| *ns).map(|(blocker, _)| blocker.clone());
        if let (Some(main), Some(session)) = (main, self.by_socket.get_mut(&waiter)) {
            // A brief wait just after a long one must not hide it from those next in the queue.
            let is_hiding = session.blocked.as_ref().is_some_and(|(earlier, _)| {
                earlier.end - earlier.start > span.end.saturating_sub(earlier.end)
            });
            if !is_hiding {
                session.blocked = Some((span, main));
            }
        }
        shares
    }

    /// For each group, its sessions that were heard from since a time, and their requests since the last call.
    pub fn take_counts(&mut self, heard_since_ns: u64) -> HashMap<SessionGroup, [u64; 2]> {
        let mut counts = HashMap::<_, [u64; 2]>::new();
        let is_lively =
            |session: &&mut Session| session.new_requests > 0 || session.heard_ns >= heard_since_ns;
        for session in self.by_socket.values_mut().filter(is_lively) {
            let [sessions, requests] = counts.entry(session.group()).or_default();
            *sessions += 1;
            *requests += std::mem::take(&mut session.new_requests);
        }
        counts
    }

    /// A session that sits in a transaction goes last: it may be the next blocker.
    pub fn forget_the_quietest(&mut self, waiting: impl IntoIterator<Item = SessionId>) {
        if self.by_socket.len() > MOST_SESSIONS {
            let waiting = HashSet::<_>::from_iter(waiting);
            let rank = |id: SessionId, session: &Session| {
                (waiting.contains(&id) || session.history.is_in_transaction(), session.heard_ns)
            };
            let mut ranks: Vec<_> = self.by_socket.iter().map(|(id, session)| rank(*id, session)).collect();
            let least_kept = *ranks.select_nth_unstable(self.by_socket.len() - MOST_SESSIONS * 3 / 4).1;
            self.by_socket.retain(|id, session| rank(*id, session) >= least_kept);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn session<'a>(sessions: &'a mut Sessions, socket: u64, statements: &[&str]) -> &'a mut Session {
        let session = sessions.of(&Peer { socket, ..Peer::default() }, false, |_| false);
        statements.iter().for_each(|text| session.history.add(Some(Shape::new((*text).into())), true, 1));
        session
    }

    #[test]
    fn a_queue_behind_an_idle_holder_is_blamed_on_that_holder_through_timeouts() {
        let mut sessions = Sessions::default();
        session(&mut sessions, 1, &["BEGIN", "SELECT * FROM t FOR UPDATE"]);
        session(&mut sessions, 2, &["UPDATE t SET c = ?"]);
        session(&mut sessions, 3, &["UPDATE t SET c = ?"]);
        let ms = |range: Range<u64>| range.start * 1_000_000..range.end * 1_000_000;
        assert_eq!(sessions.blame(2, None, ms(1000..2000), None), []);
        let first = sessions.blame(2, None, ms(2001..4000), Some(1));
        assert_eq!((first[0].0.session, first[0].1), (1, 3_000_000_000));
        assert_eq!(first[0].0.locker.as_ref().unwrap().text, "SELECT * FROM t FOR UPDATE");
        assert_eq!(first[0].0.meanwhile, Some(None));

        let second = sessions.blame(3, None, ms(1500..4002), Some(2));
        let shares: Vec<_> = second.iter().map(|(blocker, ns)| (blocker.session, ns / 1_000_000)).collect();
        assert_eq!(shares, [(1, 2500), (2, 2)]);
    }

    #[test]
    fn a_session_that_cancels_a_wait_is_not_its_blocker() {
        for cancel in ["KILL QUERY ?", "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"] {
            let mut sessions = Sessions::default();
            session(&mut sessions, 1, &["UPDATE t SET c = ?"]);
            session(&mut sessions, 2, &[]).history.add(Some(Shape::new(cancel.into())), false, 900);
            assert_eq!(sessions.blame(1, None, 0..1000, Some(2)), []);
        }
    }

    #[test]
    fn a_flood_of_sessions_leaves_the_table_bounded_and_an_open_transaction_in_it() {
        let mut sessions = Sessions::default();
        session(&mut sessions, 1, &["BEGIN", "UPDATE t SET c = ?"]);
        for socket in 2..20_000 {
            session(&mut sessions, socket, &[]).count_requests(1, 1, socket);
            sessions.forget_the_quietest([]);
        }
        assert!(sessions.by_socket.len() <= MOST_SESSIONS && sessions.get(1).is_some());
    }
}
