//! The thread that logs in: when, where, as whom, and whether to try again.

use super::counter::{Count, Requests};
use super::listeners::Listeners;
use super::load::Connected;
use crate::user::User;
use anyhow::Context;
use hostprof_poll::{Address, Departure, Endpoint, Errands, Kind, Observation, Observer, Wake, watch};
use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Looking for the load's connections reads much of /proc, so it is done ever less often.
const FIRST_LOOK: Duration = Duration::from_millis(30);
const RAREST_LOOK: Duration = Duration::from_secs(5);
/// A load that has opened no more connections for this long has opened them all.
const SETTLED: Duration = Duration::from_millis(300);
const AFTER_LOSS: Duration = Duration::from_secs(5);
const AFTER_SHORTAGE: Duration = Duration::from_secs(60);

const UNSEEN: &str = "no socket of the target can be seen; seeing another user's takes root";

/// The servers that have refused us, by pid. A recorder may be replaced, and must not try again.
static REFUSALS: Mutex<BTreeMap<u32, String>> = Mutex::new(BTreeMap::new());

/// How a recorder logs in to its target.
#[derive(Clone, Debug, Default)]
pub enum Login {
    /// As the load does, if there is one.
    #[default]
    AsLoad,
    Url(Box<Address>),
    Off,
}

impl Login {
    /// No error quotes the URL, which may hold a password.
    pub fn at(url: &str) -> anyhow::Result<Self> {
        Ok(Self::Url(Box::new(Address::parse(url)?)))
    }
}

pub enum News {
    Seen(Instant, Observation),
    /// Why the server is not being read. `is_expected` spares the user a line.
    Absent {
        reason: String,
        is_expected: bool,
    },
}

pub struct Visitor {
    pub server: u32,
    pub kind: Kind,
    pub url: Option<Address>,
    /// Its pid, and its command as typed.
    pub load: Option<(u32, Vec<String>)>,
    pub news: Sender<News>,
    pub requests: Requests,
}

/// Owns the orders, which ask for a last poll. It is told to stop by their end.
struct Channel {
    news: Sender<News>,
    orders: Receiver<()>,
    requests: Requests,
    unit: &'static str,
}

impl Observer for Channel {
    fn take(&mut self, observation: Observation) {
        let _ = self.news.send(News::Seen(Instant::now(), observation));
    }

    fn wait(&mut self, pause: Duration) -> Wake {
        match self.orders.recv_timeout(pause) {
            Ok(()) => Wake::Last,
            Err(RecvTimeoutError::Timeout) => Wake::Due,
            Err(RecvTimeoutError::Disconnected) => Wake::Stop,
        }
    }

    fn errands(&mut self) -> Option<Errands> {
        self.requests.take_errands()
    }

    fn count(&mut self, at: Instant, work: f64) {
        self.requests.send(Count { at, work, unit: self.unit });
    }
}

impl Visitor {
    pub fn run(self, orders: Receiver<()>) {
        let (requests, unit) = (self.requests.clone(), self.kind.protocol().unit);
        let mut channel = Channel { news: self.news.clone(), orders, requests, unit };
        let refusals = || REFUSALS.lock().unwrap_or_else(PoisonError::into_inner);
        let mut pause = Duration::ZERO;
        while channel.wait(pause) == Wake::Due {
            if let Some(reason) = refusals().get(&self.server) {
                return self.absent(reason, false);
            }
            pause = match self.visit(&mut channel) {
                Ok(Departure::Finished) => return,
                Ok(Departure::InTheWay) => Duration::from_secs(1),
                Ok(Departure::ShortOfSlots(limit)) => {
                    self.absent(
                        &format!("only {limit} connections are allowed, and the load may need them all"),
                        false,
                    );
                    if self.load.is_some() {
                        return;
                    }
                    AFTER_SHORTAGE
                }
                Ok(Departure::Lost(error)) => {
                    self.absent(&format!("{error:#}"), true);
                    AFTER_LOSS
                }
                Ok(Departure::Refused(error)) => {
                    refusals().insert(self.server, format!("{error:#}; --server URL gives another login"));
                    Duration::ZERO
                }
                Err(error) => return self.absent(&format!("{error:#}"), false),
            };
        }
    }

    fn absent(&self, reason: &str, is_expected: bool) {
        let _ = self.news.send(News::Absent { reason: reason.replace('\n', " "), is_expected });
    }

    fn visit(&self, channel: &mut Channel) -> anyhow::Result<Departure> {
        let user = User::invoking()?;
        if let Some(url) = &self.url {
            let Some((endpoint, clients)) = self.wait_for_url(url, channel)? else {
                return Ok(Departure::Finished);
            };
            let address = url.pinned_to(endpoint).with_home(user.home());
            return Ok(user.acting(|| Ok(watch(&address, clients, channel)))?);
        }
        let Some(((_, typed), load)) = self.load.as_ref().zip(self.wait_for_load(channel)) else {
            return Ok(Departure::Finished);
        };
        user.for_process_of(load.uid)?.acting(|| {
            let login = load.login(self.kind, typed);
            Ok(load.address(self.kind, &login).map(|address| watch(&address, self.clients(&load), channel)))
        })?
    }

    /// How many connections the load has or will open.
    fn clients(&self, load: &Connected) -> Option<f64> {
        let parts = load.tool.as_ref()?.login(self.kind.protocol(), |_| None);
        let (_, counts) = parts.iter().find(|(part, _)| *part == "clients")?;
        counts.split(',').filter_map(|count| count.parse().ok()).reduce(f64::max)
    }

    /// None if the recording ends first.
    fn wait_for_load(&self, channel: &mut Channel) -> Option<Connected> {
        let (pid, began) = (self.load.as_ref()?.0, Instant::now());
        let (mut listeners, mut listed) = (Listeners::of(self.server), began);
        let mut fullest: Option<(Connected, Instant)> = None;
        loop {
            if listeners.are_none() && listed.elapsed() > SETTLED {
                self.absent(UNSEEN, true);
                (listeners, listed) = (Listeners::of(self.server), Instant::now());
            }
            match Connected::find(pid, &listeners) {
                Some(found) if found.tool.is_none() => {
                    self.absent("hostprof does not know how this load logs in; give --server URL", true);
                }
                Some(found)
                    if self.clients(&found).is_some_and(|clients| found.sockets as f64 >= clients) =>
                {
                    return Some(found);
                }
                Some(found)
                    if fullest.as_ref().is_none_or(|(earlier, _)| found.sockets > earlier.sockets) =>
                {
                    fullest = Some((found, Instant::now()));
                }
                _ => {}
            }
            if let Some((found, _)) = fullest.take_if(|(_, since)| since.elapsed() >= SETTLED) {
                return Some(found);
            }
            let pause = if fullest.is_some() {
                SETTLED / 3
            } else {
                (began.elapsed() / 4).clamp(FIRST_LOOK, RAREST_LOOK)
            };
            if channel.wait(pause) != Wake::Due {
                return None;
            }
        }
    }

    /// Waits until the server listens and a load, if there is one, has had time to connect.
    fn wait_for_url(
        &self,
        url: &Address,
        channel: &mut Channel,
    ) -> anyhow::Result<Option<(Endpoint, Option<f64>)>> {
        anyhow::ensure!(url.kind() == self.kind, "--server names another kind of server than the target");
        let (began, mut fullest) = (Instant::now(), None::<Connected>);
        let listeners = loop {
            let listeners = Listeners::of(self.server);
            if listeners.are_none() {
                self.absent(UNSEEN, true);
            } else if let Some((pid, _)) = &self.load {
                // A load that goes through a proxy, or runs on another host, is never seen to connect.
                match Connected::find(*pid, &listeners) {
                    Some(found) if fullest.as_ref().is_none_or(|earlier| found.sockets > earlier.sockets) => {
                        fullest = Some(found)
                    }
                    None if fullest.is_none() && began.elapsed() < 5 * SETTLED => {}
                    _ => break listeners,
                }
            } else {
                break listeners;
            }
            if channel.wait((began.elapsed() / 4).clamp(SETTLED / 2, RAREST_LOOK)) != Wake::Due {
                return Ok(None);
            }
        };
        let named = url.endpoints().context("cannot find the host that --server names")?;
        let endpoint = if named.is_empty() {
            listeners.usual()
        } else {
            named.into_iter().find(|it| listeners.include(it))
        };
        let endpoint = endpoint.context("the target does not listen where --server says; leave out the host and port to use its own socket")?;
        Ok(Some((endpoint, fullest.and_then(|load| self.clients(&load)))))
    }
}
