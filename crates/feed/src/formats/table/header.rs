//! Which column is which, from the words of the header.

use super::cells::Splitter;

#[derive(Clone, Copy, PartialEq)]
pub enum Figure {
    /// A rate, per this many seconds.
    Per(f64),
    /// The work since the row before.
    Count,
}

/// Lesser columns come with the factor that gives our unit.
pub struct Columns {
    pub tool: &'static str,
    pub unit: &'static str,
    pub count: usize,
    pub time: usize,
    pub seconds_per_step: f64,
    pub throughput: usize,
    pub figure: Figure,
    /// The names of two columns that both look like the throughput.
    pub rival: Option<String>,
    pub queries: Option<(usize, f64)>,
    pub clients: Option<(usize, f64)>,
    pub mean_latency: Option<(usize, f64)>,
    /// Also which percentile it is.
    pub percentile: Option<(usize, f64, f64)>,
}

/// A column's name as lower-case words.
struct Name(Vec<String>);

impl Name {
    fn new(cell: &str) -> Self {
        let spaced = cell.to_lowercase().replace('/', " per ");
        Self(
            spaced
                .split(|c: char| !c.is_alphanumeric())
                .filter(|word| !word.is_empty())
                .map(String::from)
                .collect(),
        )
    }

    fn has(&self, words: &[&str]) -> bool {
        self.0.iter().any(|word| words.contains(&word.as_str()))
    }

    /// The length in seconds of the unit of time that the name mentions.
    fn time_unit_s(&self) -> Option<f64> {
        const UNITS: [(&[&str], f64); 6] = [
            (&["ns", "nanoseconds"], 1e-9),
            (&["us", "µs", "usec", "microsecond", "microseconds"], 1e-6),
            (&["ms", "msec", "millis", "millisecond", "milliseconds"], 1e-3),
            (&["s", "sec", "secs", "second", "seconds"], 1.0),
            (&["min", "mins", "minute", "minutes"], 60.0),
            (&["h", "hour", "hours"], 3600.0),
        ];
        UNITS.iter().find(|(words, _)| self.has(words)).map(|(_, seconds)| *seconds)
    }

    fn is_latency(&self) -> bool {
        self.has(&["latency", "lat", "response"])
    }

    fn is_time(&self) -> bool {
        let is_unit_alone = self.0.len() == 1 && self.time_unit_s().is_some();
        let says_time = self.has(&["time", "timestamp", "datetime", "elapsed", "epoch", "ts", "t"]);
        (says_time || is_unit_alone) && !self.is_latency() && !self.has(&["per"])
    }

    /// The unit and the kind of figure, if this is a throughput.
    fn throughput(&self) -> Option<(&'static str, Figure)> {
        const UNITS: [(&[&str], &str); 4] = [
            (&["tps", "tpm", "transactions", "transaction", "txn", "txns", "tx", "trx"], "transactions"),
            (&["qps", "queries"], "queries"),
            (&["rps", "requests", "req", "reqs"], "requests"),
            (&["ops", "op", "operations", "iops"], "operations"),
        ];
        let unit = UNITS.iter().find(|(words, _)| self.has(words)).map(|(_, unit)| *unit);
        let figure = if self.is_latency() || self.has(&["error", "errors", "failed", "cumulative", "scaled"])
        {
            return None;
        } else if self.has(&["per"]) && (unit.is_some() || self.has(&["throughput"])) {
            Figure::Per(self.time_unit_s()?)
        } else if self.has(&["tpm"]) {
            Figure::Per(60.0)
        } else if self.has(&["tps", "qps", "rps", "iops", "throughput", "rate"]) {
            Figure::Per(1.0)
        } else {
            unit.filter(|_| self.0.len() == 1).map(|_| Figure::Count)?
        };
        Some((unit.unwrap_or("operations"), figure))
    }
}

impl Columns {
    /// None unless the line names a time and a throughput.
    pub fn find(line: &str) -> Option<(Splitter, Self)> {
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
                let columns = Self::named(&names)?;
                Some((splitter, columns))
            },
        )
    }

    fn named(cells: &[String]) -> Option<Self> {
        let names: Vec<_> = cells.iter().map(|cell| Name::new(cell)).collect();
        let position =
            |wanted: &dyn Fn(&Name) -> bool| names.iter().position(|name| name.0.len() <= 6 && wanted(name));
        let time = position(&Name::is_time).or(position(&|name| name.0 == ["date"]))?;
        let mut candidates: Vec<_> = names
            .iter()
            .enumerate()
            .filter(|(at, name)| *at != time && name.0.len() <= 6)
            .filter_map(|(at, name)| Some((at, name.throughput()?)))
            .collect();
        let rank = |(_, (unit, figure)): &(usize, (&str, Figure))| {
            (*figure == Figure::Count, *unit != "transactions")
        };
        candidates.sort_by_key(rank);
        let (throughput, (mut unit, mut figure)) = *candidates.first()?;
        let rival = candidates.get(1).filter(|second| rank(second) == rank(&candidates[0]));

        let mut tool = "CSV";
        if names[throughput].0 == ["interval", "qps"] {
            // Whatever its name says, it is a count.
            (tool, unit, figure) = ("db_bench", "operations", Figure::Count);
        } else if position(&|name| name.has(&["25th"])).is_some() && unit == "requests" {
            (tool, unit) = ("BenchBase", "transactions");
        }
        let latency = |words: &[&str]| {
            let at = position(&|name| name.is_latency() && name.has(words))?;
            Some((at, names[at].time_unit_s()? * 1e6))
        };
        let percentile =
            |words: &[&str], percentile| latency(words).map(|(at, factor)| (at, factor, percentile));
        let queries = position(&|name| name.throughput() == Some(("queries", figure)));
        Some(Self {
            tool,
            unit,
            count: names.len(),
            time,
            seconds_per_step: names[time].time_unit_s().unwrap_or(1.0),
            throughput,
            figure,
            rival: rival.map(|(at, _)| format!("{:?} and {:?}", cells[throughput], cells[*at])),
            queries: queries.filter(|at| *at != throughput).map(|at| (at, 1.0)),
            clients: position(&|name| name.0.len() == 1 && name.has(&["threads", "clients"]))
                .map(|at| (at, 1.0)),
            mean_latency: latency(&["average", "avg", "mean"]),
            percentile: percentile(&["95th", "p95", "95"], 95.0).or(percentile(&["99th", "p99", "99"], 99.0)),
        })
    }

    pub fn used(&self) -> impl Iterator<Item = usize> {
        let latencies = [self.mean_latency.map(|(at, _)| at), self.percentile.map(|(at, ..)| at)];
        [self.time, self.throughput].into_iter().chain(latencies.into_iter().flatten())
    }
}
