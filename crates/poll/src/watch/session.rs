//! The loop of polls, and the reasons to leave it.

use super::own_work::OwnWork;
use super::pace::Pace;
use crate::address::Address;
use crate::connect::{connect, may_pass, postgres_code};
use crate::server::{Placement, Server, Values};
use hostprof_known::counters::Counters;
use hostprof_recording::{Catalog, Counter};
use postgres::error::SqlState;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// We leave when fewer connections than this are free.
const SPARE_CONNECTIONS: f64 = 2.0;
/// A server that does less work between two polls is idle.
const IDLE_WORK: f64 = 20.0;

/// Work is counted this often at most, and takes at most one part in so many of one CPU.
const COUNT_PAUSE: Duration = Duration::from_millis(50);
const PAUSES_PER_COUNT: u32 = 40;
const LONGEST_COUNT_PAUSE: Duration = Duration::from_millis(250);

pub enum Observation {
    /// `follows_gap` says that the changes since the last ones are not the load's.
    Counters {
        at: Instant,
        follows_gap: bool,
        values: BTreeMap<Counter, f64>,
    },
    /// The settings that have changed.
    Settings(BTreeMap<String, String>),
    Catalog(Catalog),
}

pub trait Observer {
    fn take(&mut self, observation: Observation);
    /// Waits for this long, or less if the recording ends.
    fn wait(&mut self, pause: Duration) -> Wake;
    /// What an experiment wants between two polls. With None it is not asked again until the next.
    fn errands(&mut self) -> Option<Errands>;
    /// Takes the work that the server had done at a moment.
    fn count(&mut self, at: Instant, work: f64);
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Errands {
    pub count_work: bool,
    /// Read the settings and the catalog now.
    pub survey: bool,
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
    /// The connection failed in a way that may pass, so another try is safe.
    Lost(anyhow::Error),
    /// The login was refused, and another try could lock the account.
    Refused(anyhow::Error),
}

/// Logs in and polls until there is a reason to leave. The load will open `clients` connections, if that is known.
pub fn watch(address: &Address, clients: Option<f64>, observer: &mut impl Observer) -> Departure {
    let known = address.kind.protocol().counters;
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
        let session = Session {
            server: connected,
            known,
            clients,
            closed_to_us: &closed_to_us,
            observer,
            quickest_count: None,
        };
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
    quickest_count: Option<Duration>,
}

/// What the observer has been reported.
#[derive(Default)]
struct Reported {
    values: Values,
    settings: BTreeMap<String, String>,
    catalog: Option<Catalog>,
}

impl<O: Observer> Session<'_, O> {
    fn run(mut self) -> anyhow::Result<Ending> {
        let limit = self.server.begin_watching()?.unwrap_or(f64::INFINITY);
        let first = self.server.counters()?;
        if let Some(ending) = self.reason_to_leave(&first, limit) {
            return Ok(ending);
        }
        let (mut pace, mut reported) = (Pace::new(Instant::now()), Reported::default());
        // The catalog says which tables a poll reads. The settings can wait until the first poll is taken.
        self.read_catalog(&mut reported);
        let back_to_back = (0..3).map(|_| self.server.counters()).collect::<anyhow::Result<Vec<_>>>()?;
        let mut own = OwnWork::measure(self.known, &back_to_back);
        let (mut survey_due, mut follows_gap) = (Instant::now(), true);
        let (mut wake, mut last_work, mut was_idle) = (Wake::Due, 0.0, false);
        while wake != Wake::Stop {
            let asked = Instant::now();
            let mut values = self.server.counters()?;
            let (at, ending) = (Instant::now(), self.reason_to_leave(&values, limit));
            own.take_from(&mut values);
            let work = values.get(&Counter::new(self.known.work, "")).copied().unwrap_or_default();
            let is_idle = work - std::mem::replace(&mut last_work, work) < IDLE_WORK;
            if !follows_gap {
                pace.note_answer(at - asked);
                if std::mem::replace(&mut was_idle, is_idle) && !is_idle {
                    // A setting may have been changed for the load that has just begun.
                    survey_due = survey_due.min(at);
                }
            }
            let (is_last, has_room) = (wake == Wake::Last, pace.has_room(at));
            if has_room || follows_gap || is_last || ending.is_some() {
                pace.spend(&reported.values, &values);
                reported.values.clone_from(&values);
                self.observer.take(Observation::Counters { at, follows_gap, values });
            }
            if let Some(ending) = ending {
                return Ok(ending);
            }
            // A survey moves many counters, so the time that it takes is left out.
            follows_gap = is_last || has_room && !follows_gap && at >= survey_due;
            if follows_gap {
                let began = Instant::now();
                self.read_settings(&mut reported)?;
                let names = self.read_catalog(&mut reported);
                survey_due = Instant::now() + pace.after_survey(began.elapsed(), names);
                wake = if is_last { Wake::Stop } else { Wake::Due };
            } else {
                let period = pace.next_period().min(self.server.longest_pause());
                wake = self.pause(period.saturating_sub(asked.elapsed()), &mut reported)?;
            }
        }
        Ok(Ending::Depart(Departure::Finished))
    }

    fn pause(&mut self, pause: Duration, reported: &mut Reported) -> anyhow::Result<Wake> {
        let end = Instant::now() + pause;
        while let Some(Errands { count_work, survey }) = self.observer.errands() {
            if survey {
                self.read_settings(reported)?;
                self.read_catalog(reported);
            }
            if count_work {
                let asked = Instant::now();
                let (work, took) = (self.server.count()?, asked.elapsed());
                self.observer.count(asked + took / 2, work);
                self.quickest_count = Some(took.min(self.quickest_count.unwrap_or(took)));
            }
            let for_cost = self.quickest_count.unwrap_or_default() * PAUSES_PER_COUNT;
            let wake = self.observer.wait(for_cost.clamp(COUNT_PAUSE, LONGEST_COUNT_PAUSE));
            if wake != Wake::Due || Instant::now() >= end {
                return Ok(wake);
            }
        }
        Ok(self.observer.wait(pause))
    }

    fn reason_to_leave(&self, values: &Values, limit: f64) -> Option<Ending> {
        let open = values.get(&Counter::new(self.known.connections, "")).copied().unwrap_or_default();
        if open.max(self.clients.unwrap_or_default() + 1.0) + SPARE_CONNECTIONS > limit {
            return Some(Ending::Depart(Departure::ShortOfSlots(limit)));
        }
        match self.server.placement() {
            Placement::InTheWay => Some(Ending::Depart(Departure::InTheWay)),
            Placement::Elsewhere(database) if !self.closed_to_us.contains(&database) => {
                Some(Ending::MoveTo(database))
            }
            _ => None,
        }
    }

    fn read_settings(&mut self, reported: &mut Reported) -> anyhow::Result<()> {
        let settings = self.server.settings()?;
        let mut changed = settings.clone();
        changed.retain(|name, value| reported.settings.get(name) != Some(value));
        reported.settings = settings;
        if !changed.is_empty() {
            self.observer.take(Observation::Settings(changed));
        }
        Ok(())
    }

    /// Gives the number of names that it has added to the recording.
    fn read_catalog(&mut self, reported: &mut Reported) -> usize {
        // A user who may read the counters need not be allowed the catalog.
        let catalog = self.server.catalog().unwrap_or_default();
        if reported.catalog.as_ref() == Some(&catalog) {
            return 0;
        }
        let names = catalog.relations.len() + catalog.indexes.as_ref().map_or(0, Vec::len);
        reported.catalog = Some(catalog.clone());
        self.observer.take(Observation::Catalog(catalog));
        names
    }
}
