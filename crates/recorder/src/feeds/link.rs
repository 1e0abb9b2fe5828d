//! A feed's end of the socket. It reaches every recorder, and never waits for one.

use super::clock::now_us;
use super::origin::{Enclosing, Hello};
use super::socket::{self, WHO_MAY_FEED};
use crate::stderr::say_as;
use hostprof_feed::Event;
use std::collections::BTreeMap;
use std::io::{ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Set for a command whose output is being read.
pub const TAPPED_VARIABLE: &str = "HOSTPROF_TAPPED";
/// Hours of reports, for a recorder that has stopped reading.
const MOST_UNSENT_BYTES: usize = 1 << 20;
const SEARCH_PAUSE_US: i64 = 250_000;
const PAUSE_AFTER_REFUSAL_US: i64 = 10_000_000;

pub struct Link {
    program: &'static str,
    chosen: Option<PathBuf>,
    hello: Hello,
    /// Added to every run.
    pub labels: BTreeMap<String, String>,
    recorders: BTreeMap<PathBuf, Connection>,
    /// What a recorder that joins later must be told first.
    open_runs: BTreeMap<u64, Event>,
    has_newcomer: bool,
    next_search_us: i64,
    /// What we last said about having no recorder.
    told: Option<String>,
    has_own_recorder: bool,
}

struct Connection {
    stream: UnixStream,
    unsent: Vec<u8>,
}

enum Loss {
    Gone,
    Slow,
    Refused(String),
}

impl Link {
    pub fn new(chosen: Option<PathBuf>) -> Self {
        let (labels, recorders, open_runs, has_newcomer, told) = Default::default();
        let program = "hostprof-feed";
        Self {
            program,
            chosen,
            hello: Hello::own(),
            labels,
            recorders,
            open_runs,
            has_newcomer,
            next_search_us: 0,
            told,
            has_own_recorder: false,
        }
    }

    /// For a recorder's own command, which it hears without its socket.
    pub fn with_own_recorder(
        chosen: Option<PathBuf>,
        (path, stream): (PathBuf, UnixStream),
        enclosing: Enclosing,
    ) -> Self {
        let recorders = BTreeMap::from([(path, Connection { stream, unsent: Vec::new() })]);
        let mut link = Self { program: "hostprof", recorders, has_own_recorder: true, ..Self::new(chosen) };
        link.hello.enclosing = enclosing;
        link
    }

    /// Feeds a server's own counters and settings.
    pub fn poll(
        mut self,
        address: &hostprof_poll::Address,
        options: &hostprof_poll::Options,
    ) -> anyhow::Result<()> {
        self.hello.is_poller = true;
        hostprof_poll::poll(address, options, &mut self)?;
        self.close();
        Ok(())
    }

    pub fn say(&self, text: &str) {
        say_as(self.program, text);
    }

    /// With no events, it still looks for recorders and sends what is waiting.
    pub fn send(&mut self, events: Vec<Event>) {
        self.flush();
        if now_us() >= self.next_search_us {
            self.search();
        }
        if events.is_empty() {
            return;
        }
        let mut bytes = Vec::new();
        for mut event in events {
            match &mut event {
                Event::Start { id, feed } => {
                    feed.labels.extend(self.labels.clone());
                    feed.nested = std::env::var_os(TAPPED_VARIABLE).is_some();
                    self.open_runs.insert(*id, Event::Start { id: *id, feed: feed.clone() });
                }
                Event::End(end) => {
                    end.labels.retain(|key, _| !self.labels.contains_key(key));
                    self.open_runs.remove(&end.feed);
                }
                Event::Settings(_) | Event::Window(_) | Event::Mark(_) => {}
            }
            encode(&event, &mut bytes);
        }
        self.recorders.values_mut().for_each(|recorder| recorder.unsent.extend(&bytes));
        self.flush();
    }

    /// Gives slow recorders a last moment.
    pub fn close(&mut self) {
        let deadline = Instant::now() + Duration::from_millis(200);
        while self.recorders.values().any(|recorder| !recorder.unsent.is_empty()) {
            if Instant::now() > deadline {
                self.say("a recorder is not reading, and misses the last reports");
                break;
            }
            std::thread::sleep(Duration::from_millis(5));
            self.flush();
        }
        self.recorders.clear();
    }

    fn search(&mut self) {
        self.next_search_us = now_us() + SEARCH_PAUSE_US;
        let place = self.chosen.as_ref().map(|path| format!(" at {}", path.display())).unwrap_or_default();
        let mut lack = format!("no recorder is running{place}, so nothing is recorded until one starts");
        for path in socket::recorders(self.chosen.as_deref()) {
            if self.recorders.contains_key(&path) {
                continue;
            }
            let is_closed = socket::is_of_another_user(&path, self.hello.user);
            match if is_closed { Err(ErrorKind::PermissionDenied.into()) } else { socket::connect(&path) } {
                Ok(stream) => {
                    let mut unsent = Vec::new();
                    encode(&self.hello, &mut unsent);
                    self.has_newcomer = true;
                    self.open_runs.values().for_each(|event| encode(event, &mut unsent));
                    if self.told.take().is_some() {
                        self.say(&format!("connected to the recorder at {}", path.display()));
                    }
                    self.recorders.insert(path, Connection { stream, unsent });
                }
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => {}
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    lack = format!(
                        "nothing is recorded: {} is closed to this user; {WHO_MAY_FEED}",
                        path.display()
                    );
                }
                Err(error) => lack = format!("nothing is recorded: cannot reach {}: {error}", path.display()),
            }
        }
        if self.recorders.is_empty() && !self.has_own_recorder && self.told.as_ref() != Some(&lack) {
            self.say(&lack);
            self.told = Some(lack);
        }
    }

    fn flush(&mut self) {
        let mut losses = Vec::new();
        self.recorders.retain(|_, recorder| recorder.flush().map_err(|loss| losses.push(loss)).is_ok());
        for loss in losses {
            match loss {
                Loss::Gone => self.next_search_us = 0,
                Loss::Slow => {
                    self.say("a recorder is not reading, and misses reports; connecting to it anew")
                }
                Loss::Refused(why) => {
                    self.say(&format!("a recorder refused this feed: {why}"));
                    self.next_search_us = now_us() + PAUSE_AFTER_REFUSAL_US;
                }
            }
        }
    }
}

impl hostprof_poll::Sink for Link {
    fn now_us(&self) -> i64 {
        now_us()
    }

    fn send(&mut self, events: Vec<Event>) {
        self.send(events);
    }

    fn has_newcomer(&mut self) -> bool {
        self.send(Vec::new());
        std::mem::take(&mut self.has_newcomer)
    }

    fn say(&self, text: &str) {
        self.say(text);
    }
}

impl Connection {
    fn flush(&mut self) -> Result<(), Loss> {
        // A recorder speaks only to refuse.
        let mut reply = [0; 512];
        match self.stream.read(&mut reply) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Ok(0) | Err(_) => return Err(Loss::Gone),
            Ok(length) => return Err(Loss::Refused(String::from_utf8_lossy(&reply[..length]).trim().into())),
        }
        if !self.unsent.is_empty() {
            // After a failed write, the next read shows why.
            self.unsent.drain(..self.stream.write(&self.unsent).unwrap_or(0));
        }
        if self.unsent.len() > MOST_UNSENT_BYTES { Err(Loss::Slow) } else { Ok(()) }
    }
}

fn encode(message: &impl serde::Serialize, bytes: &mut Vec<u8>) {
    serde_json::to_writer(&mut *bytes, message).expect("a message has only plain fields");
    bytes.push(b'\n');
}
