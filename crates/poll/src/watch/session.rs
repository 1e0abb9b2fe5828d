//! The loop of polls, and the reasons to leave it.

use super::own_work::OwnWork;
use super::pace::Pace;
use crate::address::Address;
use crate::connect::{connect, may_pass, postgres_code};
use crate::server::{Seat, Server, Values};
use hostprof_known::counters::{self, Counters};
use hostprof_recording::{Catalog, Counter};
use postgres::error::SqlState;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// We leave when fewer connections than this are free.
const SPARE_CONNECTIONS: f64 = 2.0;
/// Settings and indexes are read when a load begins, once it has settled, and then at this period.
const SURVEY_PAUSE: Duration = Duration::from_secs(30);
const SETTLING: Duration = Duration::from_secs(3);
/// Surveys take at most one part in this many of one CPU.
const PAUSES_PER_SURVEY: u32 = 1000;
/// A catalog that keeps changing is read so seldom that it adds about 50 bytes a second.
const PAUSE_PER_NAME: Duration = Duration::from_millis(1500);
/// A server that does less work between two polls is idle.
const IDLE_WORK: f64 = 20.0;

pub enum Observation {
    /// `follows_gap` says that the changes since the last ones are not the load's.
    Counters {
        at: Instant,
        follows_gap: bool,
        values: BTreeMap<Counter, f64>,
    },
    /// Those that have changed.
    Settings(BTreeMap<String, String>),
    Catalog(Catalog),
}

pub trait Observer {
    fn take(&mut self, observation: Observation);
    /// Waits for this long, or less if the recording ends.
    fn wait(&mut self, pause: Duration) -> Wake;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wake {
    Due,
    /// The recording ends, and would like one more poll.
    Last,
    Stop,
}

/// Why the session ended.
pub enum Departure {
    Finished,
    /// The server, the user or the database allows only this many connections.
    ShortOfSlots(f64),
    /// Someone wants to drop the database that we were connected to.
    InTheWay,
    /// It is worth another try.
    Lost(anyhow::Error),
    /// Another try could lock the account.
    Refused(anyhow::Error),
}

/// Logs in and polls until there is a reason to leave. The load will open `clients` connections, if that is known.
pub fn watch(address: &Address, clients: Option<f64>, observer: &mut impl Observer) -> Departure {
    let known = counters::of_protocol(address.kind.protocol().name);
    let mut server = match connect(address, false) {
        // The load has dropped its database, or has yet to create it.
        Err(error) if postgres_code(&error) == Some(&SqlState::INVALID_CATALOG_NAME) => {
            connect(&address.in_database("postgres"), false)
        }
        other => other,
    };
    let mut closed_to_us = Vec::new();
    loop {
        let connected = match server {
            Ok(connected) => connected,
            Err(error) if may_pass(&error) => return Departure::Lost(error),
            Err(error) => return Departure::Refused(error),
        };
        let session = Session { server: connected, known, clients, closed_to_us: &closed_to_us, observer };
        match session.run() {
            Ok(Ending::Depart(departure)) => return departure,
            Ok(Ending::MoveTo(database)) => {
                server = connect(&address.in_database(&database), false).or_else(|_| {
                    closed_to_us.push(database);
                    connect(address, false)
                });
            }
            Err(error) => return Departure::Lost(error),
        }
    }
}

enum Ending {
    Depart(Departure),
    MoveTo(String),
}

struct Session<'a, O> {
    server: Box<dyn Server>,
    known: &'static Counters,
    clients: Option<f64>,
    closed_to_us: &'a [String],
    observer: &'a mut O,
}

/// What the observer has been told.
#[derive(Default)]
struct Told {
    values: Values,
    settings: BTreeMap<String, String>,
    catalog: Option<Catalog>,
}

impl<O: Observer> Session<'_, O> {
    fn run(mut self) -> anyhow::Result<Ending> {
        let limit = self.server.begin_watching()?.unwrap_or(f64::INFINITY);
        let (mut pace, mut told, mut first_polls) = (Pace::new(Instant::now()), Told::default(), Vec::new());
        for _ in 0..4 {
            let (_, values) = self.ask(&mut pace)?;
            if let Some(ending) = self.reason_to_leave(&values, limit) {
                return Ok(ending);
            }
            first_polls.push(values);
        }
        let mut own = OwnWork::measure(self.known, &first_polls);
        self.survey(&mut told)?;
        let (mut survey_due, mut follows_gap) = (Instant::now() + SETTLING, true);
        let (mut wake, mut last_work, mut was_idle) = (Wake::Due, None, false);
        while wake != Wake::Stop {
            let (at, mut values) = self.ask(&mut pace)?;
            let ending = self.reason_to_leave(&values, limit);
            own.take_from(&mut values);
            let work = values.get(&Counter::new(self.known.work, "")).copied().unwrap_or_default();
            let is_idle = last_work.replace(work).is_some_and(|last| work - last < IDLE_WORK);
            if std::mem::replace(&mut was_idle, is_idle) && !is_idle && !follows_gap {
                // A setting may have been changed for the load that has just begun.
                survey_due = survey_due.min(at);
            }
            let is_last = wake == Wake::Last;
            let has_room = pace.has_room(at);
            if has_room || follows_gap || is_last || ending.is_some() {
                pace.spend(&told.values, &values);
                told.values.clone_from(&values);
                self.observer.take(Observation::Counters { at, follows_gap, values });
            }
            if let Some(ending) = ending {
                return Ok(ending);
            }
            // A survey moves many counters, so the time that it takes is left out.
            follows_gap = is_last || has_room && !follows_gap && at >= survey_due;
            if follows_gap {
                survey_due = self.survey(&mut told)?;
            }
            wake = match (is_last, follows_gap) {
                (true, _) => Wake::Stop,
                (_, true) => Wake::Due,
                _ => self.observer.wait(pace.next_pause().min(self.server.longest_pause())),
            };
        }
        Ok(Ending::Depart(Departure::Finished))
    }

    fn ask(&mut self, pace: &mut Pace) -> anyhow::Result<(Instant, Values)> {
        let asked = Instant::now();
        let values = self.server.counters()?;
        pace.note_answer(asked.elapsed());
        Ok((Instant::now(), values))
    }

    fn reason_to_leave(&self, values: &Values, limit: f64) -> Option<Ending> {
        let open = values.get(&Counter::new(self.known.connections, "")).copied().unwrap_or_default();
        if open.max(self.clients.unwrap_or_default() + 1.0) + SPARE_CONNECTIONS > limit {
            return Some(Ending::Depart(Departure::ShortOfSlots(limit)));
        }
        match self.server.seat() {
            Seat::InTheWay => Some(Ending::Depart(Departure::InTheWay)),
            Seat::Elsewhere(database) if !self.closed_to_us.contains(&database) => {
                Some(Ending::MoveTo(database))
            }
            _ => None,
        }
    }

    /// Reads the settings and the catalog, and says when to do so again.
    fn survey(&mut self, told: &mut Told) -> anyhow::Result<Instant> {
        let began = Instant::now();
        let settings = self.server.settings()?;
        let mut changed = settings.clone();
        changed.retain(|name, value| told.settings.get(name) != Some(value));
        told.settings = settings;
        if !changed.is_empty() {
            self.observer.take(Observation::Settings(changed));
        }
        let mut pause = SURVEY_PAUSE;
        // A user who may read the counters need not be allowed the catalog.
        let catalog = self.server.catalog().unwrap_or_default();
        if told.catalog.as_ref() != Some(&catalog) {
            let names = catalog.relations.len() + catalog.indexes.as_ref().map_or(0, Vec::len);
            pause = pause.max(PAUSE_PER_NAME * names as u32);
            told.catalog = Some(catalog.clone());
            self.observer.take(Observation::Catalog(catalog));
        }
        Ok(Instant::now() + pause.max(began.elapsed() * PAUSES_PER_SURVEY))
    }
}
