//! The recorder's end: what the visiting thread has seen, as entries.

use super::counter::{Requests, WorkCounter};
use super::visitor::{Login, News, Visitor};
use crate::processes::lineage;
use crate::stderr::say_what_is_missing;
use hostprof_collect::host::running_servers;
use hostprof_known::databases::served_by;
use hostprof_poll::{Kind, Observation};
use hostprof_recording::{Catalog, Collector, Entry, PollEncoder, SERVER_COLLECTOR, Settings, Status};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

/// How long the end of a recording waits for the last poll.
const LAST_POLL: Duration = Duration::from_secs(1);
const NOT_CONNECTED: &str = "the load was not seen to connect to the target itself; for a proxy, a container or a replica, give --server URL";

pub struct ServerWatcher {
    /// None if nobody logs in.
    channels: Option<(Sender<()>, Receiver<News>)>,
    requests: Requests,
    encoder: PollEncoder,
    state: Collector,
    /// The recording holds a state of this collector.
    is_stated: bool,
    has_complained: bool,
}

impl ServerWatcher {
    /// `load` is the pid and the words of the command. None if the target is no server, and none was asked for.
    pub fn start(login: &Login, targets: &[u32], load: Option<(u32, Vec<String>)>) -> Option<Self> {
        let server = if targets.is_empty() {
            None
        } else {
            let mut recorded =
                running_servers().into_iter().filter(|it| lineage(it.pid).any(|pid| targets.contains(&pid)));
            recorded
                .find_map(|server| Some((server.pid, Kind::speaking(served_by(&server.name)?.protocol?)?)))
        };
        let url = if let Login::Url(address) = login { Some(Box::as_ref(address).clone()) } else { None };
        let (status, reason) = match (login, server) {
            (Login::Url(_), None) => {
                (Status::Unavailable, "the target is no server that hostprof can log in to")
            }
            (_, None) => return None,
            (Login::Off, _) => (Status::Disabled, "it was turned off with --no-server"),
            (Login::AsLoad, _) if load.is_none() => {
                (Status::Disabled, "there is no load to take a login from; give --server URL")
            }
            (Login::AsLoad, _) => (Status::Unavailable, NOT_CONNECTED),
            (Login::Url(_), _) => (Status::Unavailable, "the server did not answer in time"),
        };
        let requests = Requests::default();
        let channels = server.filter(|_| status != Status::Disabled).map(|(server, kind)| {
            let ((orders, ordered), (news, heard)) = (channel(), channel());
            let visitor = Visitor { server, kind, url, load, news, requests: requests.clone() };
            std::thread::spawn(move || visitor.run(ordered));
            (orders, heard)
        });
        let state = Collector::with_reason(SERVER_COLLECTOR, status, reason);
        Some(Self {
            channels,
            requests,
            encoder: PollEncoder::default(),
            state,
            is_stated: false,
            has_complained: false,
        })
    }

    pub fn count_work(&self) -> WorkCounter {
        self.requests.start_counting()
    }

    /// What has come since the last call. It never waits. `zero` is the recording's time 0.
    pub fn take(&mut self, zero: Instant) -> Vec<Entry> {
        let news = Vec::from_iter(self.channels.iter().flat_map(|(_, heard)| heard.try_iter()));
        self.entries(news, zero)
    }

    /// Asks for a last poll, and waits briefly for it.
    pub fn finish(&mut self, zero: Instant) -> Vec<Entry> {
        let deadline = Instant::now() + LAST_POLL;
        let mut news = Vec::new();
        if let Some((orders, heard)) = self.channels.take() {
            let _ = orders.send(());
            drop(orders);
            news.extend(std::iter::from_fn(|| {
                heard.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()
            }));
        }
        let entries = self.entries(news, zero);
        self.complain();
        entries
    }

    fn entries(&mut self, news: Vec<News>, zero: Instant) -> Vec<Entry> {
        let (earlier, mut entries) = (self.state.clone(), Vec::new());
        let since_zero = |at: Instant| at.saturating_duration_since(zero).as_micros() as u64;
        for news in news {
            match news {
                News::Seen(_, Observation::Counters { at, follows_gap, values }) => {
                    let values = values.iter().map(|(counter, value)| (counter, *value));
                    entries.extend(self.encoder.poll(since_zero(at) as i64, follows_gap, values));
                    self.state = Collector::active(SERVER_COLLECTOR);
                }
                News::Seen(at, Observation::Settings(values)) => {
                    let values = values.into_iter().map(|(name, value)| (format!("server.{name}"), value));
                    entries
                        .push(Entry::Settings(Settings { at_us: since_zero(at), values: values.collect() }));
                }
                News::Seen(at, Observation::Catalog(catalog)) => {
                    entries.push(Entry::Catalog(Catalog { at_us: since_zero(at), ..catalog }));
                }
                // A server that stops, or a client that tidies up after the load, takes nothing from what was read.
                News::Absent { is_expected: true, .. } if self.state.status == Status::Active => {}
                News::Absent { reason, is_expected } => {
                    self.state = Collector::with_reason(SERVER_COLLECTOR, Status::Unavailable, reason);
                    if !is_expected {
                        self.complain();
                    }
                }
            }
        }
        if !std::mem::replace(&mut self.is_stated, true) || self.state != earlier {
            entries.push(Entry::Collector(self.state.clone()));
        }
        entries
    }

    /// One line in all, if the server is not being read.
    fn complain(&mut self) {
        if self.state.status == Status::Unavailable && !std::mem::replace(&mut self.has_complained, true) {
            say_what_is_missing(&[Entry::Collector(self.state.clone())]);
        }
    }
}
