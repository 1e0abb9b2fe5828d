//! Where on the page each piece of evidence can be seen: its chart, lock, statement or flame graph.

use crate::page::html::escaped;
use crate::views::{StackFilter, THREAD_TIME, THROUGHPUT, Views};
use crate::words;
use hostprof_analyze::budget::{Key, Mechanism, Subject};
use hostprof_analyze::causes::{CauseShare, Evidence, Ranking};
use hostprof_analyze::host::{Observation, Transfer};
use std::collections::HashMap;

/// A link is the attributes of an `<a>`.
pub struct Links<'a> {
    views: &'a Views<'a>,
    /// The names of the locks on the page, in their order.
    locks: &'a [&'a str],
    /// The evidence that the text's sections may hold, by its sentence.
    sentences: HashMap<String, String>,
}

fn to(id: &str) -> String {
    format!("href=\"#{}\"", escaped(id))
}

impl<'a> Links<'a> {
    pub fn new(views: &'a Views, locks: &'a [&'a str], causes: impl Iterator<Item = &'a CauseShare>) -> Self {
        let links = Self { views, locks, sentences: HashMap::new() };
        Self { sentences: causes.flat_map(|cause| links.evidence(cause)).collect(), ..links }
    }

    /// For a cell of the text that is a piece of evidence or a statement.
    pub fn of_text(&self, text: &str) -> Option<String> {
        self.sentences.get(text).cloned().or_else(|| self.statement(text))
    }

    /// Each sentence of a cause's evidence, with its link.
    pub fn evidence(&self, cause: &CauseShare) -> Vec<(String, String)> {
        let mut previous = None;
        let linked = cause.evidence.iter().map(|evidence| {
            previous =
                if matches!(evidence, Evidence::ReleasedBy(_)) { previous.take() } else { self.of(evidence) };
            let link = previous.clone().or_else(|| self.chart(THREAD_TIME)).unwrap_or_else(|| to("time"));
            (words::evidence(evidence), link)
        });
        linked.collect()
    }

    /// `text` may be cut short with an ellipsis.
    pub fn statement(&self, text: &str) -> Option<String> {
        let start = text.strip_suffix('…');
        let all = self.views.statements.iter().enumerate().filter(|(_, it)| it.flame.is_some());
        let mut found =
            all.filter(|(_, it)| it.text == text || start.is_some_and(|start| it.text.starts_with(start)));
        let (place, _) = found.next()?;
        Some(to(&if found.next().is_none() {
            format!("statement-{place}")
        } else {
            "statement-stacks".into()
        }))
    }

    fn of(&self, evidence: &Evidence) -> Option<String> {
        match evidence {
            Evidence::Line { key, .. } => self.line(key),
            Evidence::Statement(text, _) => self.statement(text),
            Evidence::Blocked(blocked, _) => {
                self.statement(&blocked.statement).or_else(|| self.lock(&blocked.lock))
            }
            Evidence::Largest(Ranking::Programs, _) => self.chart("target.cpu"),
            Evidence::Largest(Ranking::Binaries, _) => self.flame(StackFilter::Cpu, ""),
            Evidence::Largest(ranking, entries) => {
                let filter =
                    if *ranking == Ranking::Functions { StackFilter::Cpu } else { StackFilter::Busy };
                let name = entries.first()?.0.trim_start_matches("under ");
                self.flame(filter, name.strip_prefix('[').map_or(name, |binary| binary.trim_end_matches(']')))
            }
            Evidence::Host(observation) => self.observation(observation),
            Evidence::Callers(callers) => {
                self.flame(StackFilter::Cpu, callers.first()?.0.split(" ← ").next()?)
            }
            Evidence::Activities(_) | Evidence::SpreadEvenly { .. } => self.flame(StackFilter::Cpu, ""),
            Evidence::ReleasedBy(_) => None,
        }
    }

    fn line(&self, key: &Key) -> Option<String> {
        use Mechanism::*;
        match (&key.subject, key.mechanism) {
            (Some(Subject::Lock(name)), _) => self.lock(name).or_else(|| self.flame(StackFilter::Busy, name)),
            (Some(Subject::File(name)), _) => self.flame(StackFilter::Io, name),
            (Some(Subject::Device(name)), _) => self.chart(&format!("disk.{name}.aqu-sz")),
            (Some(Subject::Code(stack)), _) => self.flame(StackFilter::Busy, stack.split(" ← ").next()?),
            (Some(Subject::Session { statement, .. }), _) => self.statement(statement),
            (Some(Subject::Process(_)) | None, mechanism) => match mechanism {
                Running | Spinning => self.flame(StackFilter::Cpu, ""),
                Outside | Overdue => self.chart(THROUGHPUT),
                Queued | ClientQueued | Io | Waiting | Behind | Backlog | Meanwhile | Connecting
                | Crowded => None,
            },
        }
    }

    fn observation(&self, observation: &Observation) -> Option<String> {
        let charted = |part: &str| self.chart(self.views.timeline.keys().find(|key| key.contains(part))?);
        match observation {
            Observation::Device { name, transfer, .. } => self
                .chart(&format!("disk.{name}.{}_await", if *transfer == Transfer::Read { 'r' } else { 'w' })),
            Observation::FullLink { name, .. } => charted(&format!(".{name}.")).or_else(|| charted("net.")),
            Observation::QuotaRanOut { .. } => charted("throttl"),
            Observation::Figure { sides, .. } => self.chart(&sides.first()?.key),
            Observation::Setting(_) => Some(to("settings")),
        }
    }

    fn chart(&self, key: &str) -> Option<String> {
        self.views.timeline.keys().any(|it| it == key).then(|| to(&format!("chart-{key}")))
    }

    fn lock(&self, name: &str) -> Option<String> {
        self.locks.iter().position(|lock| *lock == name).map(|place| to(&format!("lock-{place}")))
    }

    fn flame(&self, filter: StackFilter, search: &str) -> Option<String> {
        let title = self.views.flames.iter().find(|flame| flame.title == filter.name())?.title;
        Some(format!("{} data-graph=\"{title}\" data-search=\"{}\"", to("flames"), escaped(search)))
    }
}
