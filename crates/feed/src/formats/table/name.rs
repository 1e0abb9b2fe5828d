//! What the words in a column's name say about it.

#[derive(Clone, Copy, PartialEq)]
pub enum Figure {
    /// A rate, per this many seconds.
    Per(f64),
    /// The work since the row before.
    Count,
    /// The work since the start.
    Total,
}

const WORK: [(&[&str], &str); 4] = [
    (&["tps", "tpm", "transactions", "transaction", "txn", "txns", "tx", "trx"], "transactions"),
    (&["qps", "queries"], "queries"),
    (&["rps", "requests", "req", "reqs"], "requests"),
    (&["ops", "op", "operations", "iops"], "operations"),
];

/// A column's name as lower-case words.
pub struct Name(pub Vec<String>);

impl Name {
    pub fn new(cell: &str) -> Self {
        let spaced = cell.to_lowercase().replace('/', " per ");
        Self(
            spaced
                .split(|c: char| !c.is_alphanumeric())
                .filter(|word| !word.is_empty())
                .map(String::from)
                .collect(),
        )
    }

    pub fn has(&self, words: &[&str]) -> bool {
        self.0.iter().any(|word| words.contains(&word.as_str()))
    }

    /// The length in seconds of the unit of time that the name mentions.
    pub fn time_unit_s(&self) -> Option<f64> {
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

    pub fn is_latency(&self) -> bool {
        self.has(&["latency", "lat", "response"])
    }

    /// The percentile of a name such as `p99.9 (ms)`, `95th Percentile Latency` or `median latency`.
    pub fn percentile(&self) -> Option<f64> {
        let digits = |word: &String| {
            let digits = word.trim_start_matches('p').trim_end_matches("th");
            digits.parse::<u16>().is_ok().then(|| digits.to_owned())
        };
        // The point has split `99.9` in two, or was never written, as in `p999`.
        let digits: String = self.0.iter().filter_map(digits).collect();
        let number =
            digits.split_at_checked(2).and_then(|(whole, part)| format!("{whole}.{part}").parse().ok());
        let is_of_latency = self.is_latency() || self.time_unit_s().is_some() && !self.has(&["per"]);
        number.or(self.has(&["median"]).then_some(50.0)).filter(|which| is_of_latency && *which >= 50.0)
    }

    pub fn is_time(&self) -> bool {
        let is_unit_alone = self.0.len() == 1 && self.time_unit_s().is_some();
        let says_time = self.has(&["time", "timestamp", "datetime", "elapsed", "epoch", "ts", "t"]);
        (says_time || is_unit_alone) && !self.is_latency() && !self.has(&["per"])
    }

    /// Whether a word narrows it to a part of the work, as in `purge_tps`.
    pub fn is_qualified(&self) -> bool {
        const GENERAL: [&str; 8] =
            ["per", "throughput", "rate", "total", "all", "overall", "interval", "cumulative"];
        let is_general = |word: &String| {
            GENERAL.contains(&word.as_str())
                || WORK.iter().any(|(words, _)| words.contains(&word.as_str()))
                || Self::new(word).time_unit_s().is_some()
        };
        !self.0.iter().all(is_general)
    }

    /// A column of sar or iostat, whose `tps` are a disk's transfers.
    pub fn is_of_a_disk(&self) -> bool {
        self.has(&["rtps", "wtps", "bwrtn", "wrtn", "rkb", "wkb", "aqu", "avgqu"])
    }

    /// The unit and the kind of figure, if this is a throughput.
    pub fn throughput(&self) -> Option<(&'static str, Figure)> {
        let unit = WORK.iter().find(|(words, _)| self.has(words)).map(|(_, unit)| *unit);
        let figure = if self.is_latency() || self.has(&["error", "errors", "failed", "scaled"]) {
            return None;
        } else if self.has(&["cumulative"]) {
            unit.filter(|_| !self.has(&["per", "tps", "tpm", "qps", "rps", "iops"])).map(|_| Figure::Total)?
        } else if self.has(&["per"]) && (unit.is_some() || self.has(&["throughput"])) {
            Figure::Per(self.time_unit_s()?)
        } else if self.has(&["tpm"]) {
            Figure::Per(60.0)
        } else if self.has(&["tps", "qps", "rps", "iops", "throughput"])
            // A hit rate is no throughput.
            || self.has(&["rate"]) && (unit.is_some() || self.0.len() == 1)
        {
            Figure::Per(1.0)
        } else {
            unit.filter(|_| self.0.len() == 1).map(|_| Figure::Count)?
        };
        Some((unit.unwrap_or("operations"), figure))
    }
}
