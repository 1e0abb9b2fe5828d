//! Which column is which, from the words of the header.

use super::cells::Splitter;
use super::name::{Figure, Name};
use crate::ColumnNames;

pub struct Columns {
    pub tool: &'static str,
    pub unit: &'static str,
    pub count: usize,
    pub time: usize,
    pub seconds_per_step: f64,
    pub throughput: usize,
    pub figure: Figure,
    pub throughput_name: String,
    /// The user has chosen the throughput's column.
    pub is_chosen: bool,
    /// Another column that looks like a throughput of this unit, and whether it looks just as likely.
    pub rival: Option<(String, bool)>,
    pub errors: Option<(usize, Figure)>,
    pub queries: Option<usize>,
    pub clients: Option<usize>,
    pub mean_latency: Option<Latency>,
    /// Each column, and the percentile that it holds.
    pub percentiles: Vec<(Latency, f64)>,
}

#[derive(Clone, Copy)]
pub struct Latency {
    pub at: usize,
    /// None if only the cells can say.
    pub unit_s: Option<f64>,
}

impl Columns {
    /// None unless the line names a time and a throughput.
    pub fn find(line: &str, chosen: &ColumnNames) -> Option<(Splitter, Self)> {
        // Most lines that come here are a tool's chatter, which mostly has values in it.
        if line.contains(['=', '{']) || line.contains(": ") || line.starts_with(|c: char| c.is_ascii_digit())
        {
            return None;
        }
        b",;\t|".iter().copied().filter(|delimiter| line.as_bytes().contains(delimiter)).find_map(
            |delimiter| {
                let mut splitter = Splitter::new(delimiter);
                let mut names = Vec::new();
                splitter.split(line, &mut names);
                let columns = Self::named(&names, chosen)?;
                Some((splitter, columns))
            },
        )
    }

    fn named(cells: &[String], chosen: &ColumnNames) -> Option<Self> {
        let names: Vec<_> = cells.iter().map(|cell| Name::new(cell)).collect();
        let position =
            |wanted: &dyn Fn(&Name) -> bool| names.iter().position(|name| name.0.len() <= 6 && wanted(name));
        let find = |name: &String| cells.iter().position(|cell| cell.eq_ignore_ascii_case(name.trim()));
        chosen.chosen().all(|name| find(name).is_some()).then_some(())?;
        let choice = |name: &Option<String>| name.as_ref().and_then(find);
        let time = match &chosen.time {
            Some(name) => find(name)?,
            None => position(&Name::is_time).or(position(&|name| name.0 == ["date"]))?,
        };
        let mut candidates: Vec<_> = match &chosen.throughput {
            Some(name) => find(name)
                .map(|at| vec![(at, names[at].throughput().unwrap_or(("operations", Figure::Per(1.0))))])?,
            None if names.iter().any(Name::is_of_a_disk) => return None,
            None => (names.iter().enumerate())
                .filter(|(at, name)| *at != time && name.0.len() <= 6)
                .filter_map(|(at, name)| Some((at, name.throughput()?)))
                .collect(),
        };
        let rank = |(at, (unit, figure)): &(usize, (&str, Figure))| {
            (!matches!(figure, Figure::Per(_)), names[*at].is_qualified(), *unit != "transactions")
        };
        candidates.sort_by_key(rank);
        let (throughput, (mut unit, mut figure)) = *candidates.first()?;
        let is_tied = |other| rank(other) == rank(&candidates[0]);
        let rival = candidates[1..].iter().find(|other| is_tied(other) || other.1 == (unit, figure));

        let mut tool = "CSV";
        if names[throughput].0 == ["interval", "qps"] {
            // Whatever its name says, it is a count.
            (tool, unit, figure) = ("db_bench", "operations", Figure::Count);
        } else if position(&|name| name.has(&["25th"])).is_some() && unit == "requests" {
            (tool, unit) = ("BenchBase", "transactions");
        }
        let latency = |at: usize| Latency { at, unit_s: names[at].time_unit_s() };
        let is_plain = |name: &Name| {
            name.0.len() == 1 + usize::from(name.time_unit_s().is_some()) + usize::from(name.has(&["time"]))
        };
        let queries = position(&|name| name.throughput() == Some(("queries", figure)));
        let errors = position(&|name| {
            matches!(&name.0[..], [word] | [word, _, _] if ["err", "errors", "failed", "failures"].contains(&word.as_str()))
                && (name.0.len() == 1 || name.has(&["per"]) && name.time_unit_s() == Some(1.0))
        });
        Some(Self {
            tool,
            unit,
            count: names.len(),
            time,
            seconds_per_step: names[time].time_unit_s().unwrap_or(1.0),
            throughput,
            figure,
            throughput_name: cells[throughput].clone(),
            is_chosen: chosen.throughput.is_some(),
            rival: rival.map(|rival| (cells[rival.0].clone(), is_tied(rival))),
            errors: choice(&chosen.errors).or(errors).filter(|_| figure != Figure::Total).map(|at| {
                (
                    at,
                    if names[at].has(&["per"]) {
                        Figure::Per(names[at].time_unit_s().unwrap_or(1.0))
                    } else {
                        Figure::Count
                    },
                )
            }),
            queries: queries.filter(|at| *at != throughput && figure != Figure::Total),
            clients: choice(&chosen.threads)
                .or(position(&|name| name.0.len() == 1 && name.has(&["threads", "clients"]))),
            mean_latency: choice(&chosen.latency)
                .or(position(&|name| name.is_latency() && name.has(&["average", "avg", "mean"])))
                .or(position(&|name| name.is_latency() && is_plain(name)))
                .map(latency),
            percentiles: (0..names.len())
                .filter(|at| ![time, throughput].contains(at))
                .filter_map(|at| Some((latency(at), names[at].percentile()?)))
                .collect(),
        })
    }

    /// The one that a window's `percentile_latency_us` holds.
    pub fn charted_percentile(&self) -> Option<(Latency, f64)> {
        [95.0, 99.0]
            .into_iter()
            .find_map(|wanted| self.percentiles.iter().copied().find(|(_, which)| *which == wanted))
    }

    pub fn used(&self) -> impl Iterator<Item = usize> {
        let latencies =
            self.mean_latency.into_iter().chain(self.percentiles.iter().map(|(latency, _)| *latency));
        [self.time, self.throughput].into_iter().chain(latencies.map(|latency| latency.at))
    }
}
