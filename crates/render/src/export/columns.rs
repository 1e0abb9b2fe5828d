//! A recording as a table with one row a window. A week has many, so they are made one at a time.

use hostprof_analyze::results::SelectedRecording;
use hostprof_analyze::threads::Class;
use hostprof_analyze::throughput::Window;
use hostprof_analyze::{host, ticks};
use std::io;

type OfWindow = fn(&Window) -> Option<f64>;

const OF_WORK: [(&str, OfWindow); 6] = [
    ("throughput", |window| Some(window.rate())),
    ("queries_per_s", |window| Some(window.queries? / window.seconds())),
    ("errors_per_s", |window| Some(window.errors? / window.seconds())),
    ("clients", |window| window.clients),
    ("latency_mean_ms", |window| Some(window.mean_latency_s? * 1e3)),
    ("latency_percentile_ms", |window| Some(window.percentile_latency_s? * 1e3)),
];

pub struct Columns<'a> {
    input: &'a SelectedRecording<'a>,
    timelines: Vec<host::Timeline<'a>>,
}

impl<'a> Columns<'a> {
    pub fn of(input: &'a SelectedRecording<'a>) -> Self {
        Self { input, timelines: host::timelines(&input.threads) }
    }

    /// The first two are `start_s` and `end_s`.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let first = ["start_s", "end_s", "run"].into_iter().chain(OF_WORK.map(|(name, _)| name));
        let classes = Class::ALL.iter().filter(|_| !self.input.recording().ticks().is_empty());
        (first.map(String::from))
            .chain(classes.map(|class| format!("thread_seconds.{}", class.name())))
            .chain(self.timelines.iter().map(|timeline| timeline.key.clone()))
    }

    /// The rows are the ticks whose middle is in the range or, for a recording that was made from a
    /// log, the benchmark's own windows. A value is None where it was not measured.
    pub fn each_row(&self, mut take: impl FnMut(&[Option<f64>]) -> io::Result<()>) -> io::Result<()> {
        let SelectedRecording { threads, throughput, from_s, to_s, .. } = self.input;
        let (recording, runs) = (self.input.recording(), &throughput.runs);
        if recording.ticks().is_empty() {
            let windows =
                runs.iter().enumerate().flat_map(|(run, it)| it.windows.iter().map(move |it| (run, *it)));
            return windows
                .filter(|(_, window)| (*from_s..*to_s).contains(&window.start_s.midpoint(window.end_s)))
                .try_for_each(|(run, window)| {
                    take(&first_cells((window.start_s, window.end_s), Some((run, window))))
                });
        }
        let ticks = ticks::within(recording, *from_s, *to_s);
        let mut figures =
            Vec::from_iter(self.timelines.iter().map(|timeline| timeline.values(ticks.clone())));
        for tick in ticks {
            let span = recording.tick_span(tick);
            let nearby = runs.iter().enumerate().skip(runs.partition_point(|run| run.end_s <= span.0));
            let mut overlapping = nearby.take_while(|(_, run)| run.start_s < span.1);
            let work = overlapping.find_map(|(number, run)| Some((number, run.in_tick(recording, tick)?)));
            let seconds = threads.class_seconds(tick..tick + 1, None).unwrap_or_default();
            let mut row = first_cells(span, work);
            row.extend(Class::ALL.map(|class| seconds.get(&class).copied()));
            row.extend(figures.iter_mut().map(|values| values.next().flatten()));
            take(&row)?;
        }
        Ok(())
    }
}

/// `work` is the index of the run in this span, and what it did there.
fn first_cells(span: (f64, f64), work: Option<(usize, Window)>) -> Vec<Option<f64>> {
    let mut cells = vec![Some(span.0), Some(span.1), work.map(|(run, _)| run as f64 + 1.0)];
    cells.extend(OF_WORK.map(|(_, of)| of(&work?.1)));
    cells
}
