//! Tells the load's sessions from the others: monitors, dumps, and sessions that only sleep.

use hostprof_known::tools;
use hostprof_recording::{Client, Recording, Statement, StatementTick};
use std::collections::BTreeMap;

/// The name of time in which a thread ran no statement.
pub const NO_STATEMENT: &str = "[no statement]";
/// The name of statements that were too rare to name, or were not understood.
pub const OTHER_STATEMENTS: &str = "[other statements]";

/// A load tool, or the command after `--`, is the load if it has this share of the requests or of the CPU.
const LEAST_SHARE: f64 = 0.1;
/// The groups that send most of the requests set the pace of the load.
const MOST_REQUESTS: f64 = 0.9;
/// A session whose pace is more than this many halvings below the load's does not follow its throughput...
const SLOWER_BY: u8 = 3;
/// ...unless the load's own sessions are slower than this, or too short-lived to reach it.
const LEAST_TELLING_PACE: u8 = 6;
/// About what one sample on a CPU stands for.
const SAMPLE_US: u64 = 20_000;
/// The load's pace outlasts a stall, in which only the others send requests: it halves once in this many ticks.
const TICKS_TO_HALVE: f64 = 8.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Party {
    Load,
    /// Another session, on the one thread that also serves the load.
    SharingThread,
    Other,
    /// No client was found, so the thread's role decides.
    Unknown,
}

/// A statement, and who sent it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Query {
    /// The first of the recording's statements with this text.
    pub statement: usize,
    /// For a COMMIT, the recording's statement that names its transaction.
    pub ending: Option<usize>,
    pub party: Party,
    /// The first of the recording's session groups with this client. 0 for the load, which is one client.
    pub group: usize,
}

impl Query {
    pub fn is_load(&self, serves_requests: bool) -> bool {
        self.party == Party::Load || (self.party == Party::Unknown && serves_requests)
    }

    /// Its time is part of the time that the load waits for its requests.
    pub fn delays_load(&self) -> bool {
        self.party != Party::Other
    }
}

pub struct Sessions<'a> {
    recording: &'a Recording,
    first_statements: Vec<usize>,
    first_groups: Vec<usize>,
    /// By statement: the group that ran it most, of those that have a client.
    senders: Vec<Option<u64>>,
    /// By group.
    has_loads_client: Vec<bool>,
    /// By tick.
    least_paces: Vec<u8>,
}

impl<'a> Sessions<'a> {
    pub fn new(recording: &'a Recording) -> Self {
        let has_loads_client = loads_clients(recording);
        let interval_s =
            Some(recording.header.interval_us as f64 / 1e6).filter(|it| *it > 0.0).unwrap_or(1.0);
        let (mut pace, halving_s) = (0u8, TICKS_TO_HALVE * interval_s);
        let mut sampled = recording.threads.statements(recording.ticks()).peekable();
        let least_paces = recording.ticks().map(|number| {
            let tick = sampled.next_if(|(at, _)| *at == number);
            let (start_s, end_s) = recording.tick_span(number);
            pace = pace.saturating_sub(((end_s / halving_s).floor() - (start_s / halving_s).floor()) as u8);
            let rows = tick.iter().flat_map(|(_, tick)| tick.sessions.iter());
            let rows = rows.filter(|[group, ..]| has_loads_client[*group as usize]);
            let paces =
                rows.map(|[group, _, requests]| (recording.session_groups[*group as usize].pace, *requests));
            pace = pace.max(pace_of_most(paces.collect()));
            if pace < LEAST_TELLING_PACE { 0 } else { pace - SLOWER_BY }
        });
        let first_statements = firsts(recording.statements.iter().map(text_of));
        Self {
            least_paces: least_paces.collect(),
            senders: senders(recording, &first_statements),
            first_statements,
            first_groups: firsts(recording.session_groups.iter().map(|group| &group.client)),
            has_loads_client,
            recording,
        }
    }

    /// The load's sessions are those of a load tool on this host, so no other can pass for one of them.
    pub fn knows_load_by_name(&self) -> bool {
        let groups = self.recording.session_groups.iter().zip(&self.has_loads_client);
        let mut clients = groups.filter(|(_, is_load)| **is_load).map(|(group, _)| &group.client).peekable();
        clients.peek().is_some() && clients.all(is_tool)
    }

    pub fn party(&self, tick: usize, group: u64) -> Party {
        let sessions = &self.recording.session_groups[group as usize];
        match sessions.client {
            Client::Unknown => Party::Unknown,
            _ if self.has_loads_client[group as usize] && sessions.pace >= self.least_paces[tick] => {
                Party::Load
            }
            _ if sessions.shares_thread => Party::SharingThread,
            _ => Party::Other,
        }
    }

    pub fn query(&self, tick: usize, statement: u64, group: u64) -> Query {
        let number = statement as usize;
        // The workers of a parallel query have no client of their own, and run their leader's statement.
        let has_client = self.recording.session_groups[group as usize].client != Client::Unknown;
        let group = self.senders[self.first_statements[number]].filter(|_| !has_client).unwrap_or(group);
        let party = self.party(tick, group);
        Query {
            statement: self.first_statements[number],
            ending: matches!(self.recording.statements[number], Statement::End { .. }).then_some(number),
            party,
            group: if party == Party::Load { 0 } else { self.first_groups[group as usize] },
        }
    }

    pub fn text(&self, query: &Query) -> &'a str {
        text_of(&self.recording.statements[query.statement])
    }

    /// The last statement of the transaction that a COMMIT ends.
    pub fn ended(&self, query: &Query) -> Option<&'a str> {
        match &self.recording.statements[query.ending?] {
            Statement::End { after, .. } => Some(after),
            _ => None,
        }
    }

    /// The program or the address of a session that is not the load's.
    pub fn client(&self, query: &Query) -> Option<String> {
        match &self.recording.session_groups[query.group].client {
            _ if query.party == Party::Load => None,
            Client::Command(program) | Client::Process(program) => Some(program.clone()),
            Client::Remote(address) => Some(address.to_string()),
            Client::Unknown => None,
        }
    }
}

fn text_of(statement: &Statement) -> &str {
    match statement {
        Statement::Shape(shape) | Statement::End { shape, .. } => shape,
        Statement::Unnamed => OTHER_STATEMENTS,
        Statement::None => NO_STATEMENT,
    }
}

/// For each item, the place of the first that is equal to it.
fn firsts<T: Ord>(items: impl Iterator<Item = T>) -> Vec<usize> {
    let mut places = BTreeMap::new();
    items.enumerate().map(|(place, item)| *places.entry(item).or_insert(place)).collect()
}

fn senders(recording: &Recording, first_statements: &[usize]) -> Vec<Option<u64>> {
    let mut rows = foldhash::HashMap::<(usize, u64), u64>::default();
    for (_, StatementTick { cpu, waits, .. }) in recording.threads.statements(recording.ticks()) {
        for (samples, us_each) in [(cpu, SAMPLE_US), (waits, 1)] {
            for [_, statement, group, amount] in samples.iter() {
                let us = rows.entry((first_statements[*statement as usize], *group)).or_default();
                *us = us.saturating_add(amount.saturating_mul(us_each));
            }
        }
    }
    let mut rows =
        Vec::from_iter(rows.into_iter().map(|((statement, group), count)| (count, group, statement)));
    rows.sort_unstable();
    let mut senders = vec![None; first_statements.len()];
    for (_, group, statement) in rows {
        let is_named = matches!(recording.statements[statement], Statement::Shape(_) | Statement::End { .. });
        if is_named && recording.session_groups[group as usize].client != Client::Unknown {
            senders[statement] = Some(group);
        }
    }
    senders
}

/// The pace that the sessions behind most of the requests have at least.
fn pace_of_most(mut requests_by_pace: Vec<(u8, u64)>) -> u8 {
    requests_by_pace.sort_unstable();
    let all: f64 = requests_by_pace.iter().map(|(_, requests)| *requests as f64).sum();
    let mut slower = 0.0;
    let reaches_the_rest = |(_, requests): &&(u8, u64)| {
        slower += *requests as f64;
        slower > all * (1.0 - MOST_REQUESTS)
    };
    requests_by_pace.iter().find(reaches_the_rest).map_or(0, |(pace, _)| *pace)
}

fn is_tool(client: &Client) -> bool {
    matches!(client, Client::Command(program) | Client::Process(program) if tools::client_named(program).is_some())
}

/// By group, whether its client sends the load: a known load tool, or else the command after `--`.
/// A proxy, or a generator on another host, is known only by sending most of the requests.
fn loads_clients(recording: &Recording) -> Vec<bool> {
    let groups = &recording.session_groups;
    // Requests, and samples on a CPU.
    let mut by_group = vec![[0.0; 2]; groups.len()];
    for (_, StatementTick { sessions, cpu, .. }) in recording.threads.statements(recording.ticks()) {
        sessions.iter().for_each(|[group, _, requests]| by_group[*group as usize][0] += *requests as f64);
        cpu.iter().for_each(|[_, _, group, samples]| by_group[*group as usize][1] += *samples as f64);
    }
    let mut amounts = BTreeMap::<&Client, [f64; 2]>::new();
    for (group, [requests, samples]) in
        groups.iter().zip(by_group).filter(|(it, _)| it.client != Client::Unknown)
    {
        let sums = amounts.entry(&group.client).or_default();
        *sums = [sums[0] + requests, sums[1] + samples];
    }
    let share = |test: fn(&Client) -> bool, kind: usize| {
        let passing = amounts.iter().filter(|(client, _)| test(client)).map(|(_, sums)| sums[kind]);
        passing.sum::<f64>() / amounts.values().map(|sums| sums[kind]).sum::<f64>().max(1.0)
    };
    let guesses: [fn(&Client) -> bool; 3] = [
        |client| matches!(client, Client::Command(_)) && is_tool(client),
        is_tool,
        |client| matches!(client, Client::Command(_)),
    ];
    let guess = guesses.into_iter().find(|test| share(*test, 0).max(share(*test, 1)) >= LEAST_SHARE);
    amounts.retain(|client, _| guess.is_none_or(|test| test(client)));
    // Generators are much alike, so a client that sends far fewer requests than the busiest is none of them.
    let most = amounts.values().map(|[requests, _]| *requests).fold(0.0, f64::max);
    amounts.retain(|client, [requests, _]| {
        (guess.is_some() && is_tool(client)) || *requests >= most * LEAST_SHARE
    });
    groups.iter().map(|group| amounts.contains_key(&group.client)).collect()
}
