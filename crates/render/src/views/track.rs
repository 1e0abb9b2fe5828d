//! What a timeline is drawn from.

use hostprof_analyze::host::Figure;
use hostprof_analyze::results::{Dip, RunSummary};
use hostprof_analyze::threads::Threads;
use hostprof_analyze::throughput::Window;
use hostprof_analyze::ticks;
use hostprof_recording::{Collector, Recording, Ticks};

/// One run, as it lies on the time axis.
pub struct Track<'a> {
    /// 0 in a report and before a change, 1 after it.
    pub side: usize,
    pub file: &'a str,
    pub recording: &'a Recording,
    pub threads: Threads<'a>,
    /// The moment of the recording that is 0 on the axis.
    pub origin_s: f64,
    pub span: (f64, f64),
    pub windows: Vec<Window>,
    pub unit: Option<&'a str>,
    pub percentile: Option<f64>,
    pub warm_up: Option<(f64, f64)>,
    pub dips: &'a [Dip],
}

/// What the report or diff found out about the figures.
pub struct Findings<'a> {
    /// The keys of those that changed between the sides, or that move with throughput.
    pub notable: Vec<&'a str>,
    pub collectors: Vec<&'a Collector>,
    /// Each section's key, title and figures.
    pub sections: Vec<(&'static str, &'static str, Vec<&'a Figure>)>,
}

impl<'a> Track<'a> {
    /// Runs are laid over each other from the start of their loads.
    pub fn of(run: &'a RunSummary, side: usize, recording: &'a Recording) -> Self {
        let load = run.throughput.as_ref();
        let span = load.map_or((run.from_s, run.to_s), |load| (load.start_s, load.end_s));
        Self {
            side,
            file: &run.file,
            recording,
            threads: Threads::new(recording),
            origin_s: span.0,
            span,
            windows: load.map_or(Vec::new(), |load| load.series.to_vec()),
            unit: load.map(|load| load.unit.as_str()),
            percentile: load.and_then(|load| load.percentile),
            warm_up: load.map(|load| (load.start_s, load.start_s + load.warm_up_s)),
            dips: &run.dips,
        }
    }

    /// Rates over the sliver of a tick at a recording's end are mostly noise, so it is left out.
    pub fn ticks(&self) -> Ticks {
        let ticks = ticks::within(self.recording, self.span.0, self.span.1);
        let usual_s = self.recording.header.interval_us as f64 / 1e6;
        let has_sliver = ticks.len() > 1 && self.recording.seconds(ticks.end - 1..ticks.end) < usual_s / 4.0;
        ticks.start..ticks.end - usize::from(has_sliver)
    }
}
