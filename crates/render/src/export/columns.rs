//! A recording as a table with one row a window.

use hostprof_analyze::results::SelectedRecording;
use hostprof_analyze::threads::Class;
use hostprof_analyze::throughput::Window;
use hostprof_analyze::{host, ticks};

pub struct Column {
    pub name: String,
    /// None where it was not measured.
    pub values: Vec<Option<f64>>,
}

/// The first two are `start_s` and `end_s`. The rows are the ticks whose middle is in the range or,
/// for a recording that was made from a log, the benchmark's own windows.
pub fn columns(input: &SelectedRecording) -> Vec<Column> {
    let (recording, threads, runs) = (input.recording(), &input.threads, &input.throughput.runs);
    let (from_s, to_s) = (input.from_s, input.to_s);
    let is_within = |(start, end): (f64, f64)| (from_s..to_s).contains(&start.midpoint(end));
    let ticks: Vec<usize> = ticks::within(recording, from_s, to_s).collect();
    // Each row's span, and the number of the run in it with that run's work.
    let mut rows = Vec::new();
    for tick in &ticks {
        let span = recording.tick_span(*tick);
        let nearby = runs.iter().enumerate().skip(runs.partition_point(|run| run.end_s <= span.0));
        let mut overlapping = nearby.take_while(|(_, run)| run.start_s < span.1);
        rows.push((
            span,
            overlapping.find_map(|(number, run)| Some((number, run.in_tick(recording, *tick)?))),
        ));
    }
    if recording.ticks().is_empty() {
        for (number, run) in runs.iter().enumerate() {
            let windows =
                run.windows.iter().map(|window| ((window.start_s, window.end_s), Some((number, *window))));
            rows.extend(windows.filter(|(span, _)| is_within(*span)));
        }
    }

    let column = |name: &str, values| Column { name: name.into(), values };
    let mut columns = vec![
        column("start_s", rows.iter().map(|(span, _)| Some(span.0)).collect()),
        column("end_s", rows.iter().map(|(span, _)| Some(span.1)).collect()),
        column("run", rows.iter().map(|(_, work)| Some(work.as_ref()?.0 as f64 + 1.0)).collect()),
    ];
    let mut add = |name, of: fn(&Window) -> Option<f64>| {
        columns.push(column(name, rows.iter().map(|(_, work)| of(&work.as_ref()?.1)).collect()));
    };
    add("throughput", |window| Some(window.rate()));
    add("queries_per_s", |window| Some(window.queries? / window.seconds()));
    add("errors_per_s", |window| Some(window.errors? / window.seconds()));
    add("clients", |window| window.clients);
    add("latency_mean_ms", |window| Some(window.mean_latency_s? * 1e3));
    add("latency_percentile_ms", |window| Some(window.percentile_latency_s? * 1e3));
    if recording.ticks().is_empty() {
        return columns;
    }

    let classes = Vec::from_iter(ticks.iter().map(|tick| threads.class_seconds(*tick..tick + 1, None)));
    columns.extend(Class::ALL.map(|class| {
        let seconds = classes.iter().map(|seconds| seconds.as_ref()?.get(&class).copied());
        column(&format!("thread_seconds.{}", class.name()), seconds.collect())
    }));
    columns.extend(host::timelines(threads).into_iter().map(|timeline| {
        column(&timeline.key, ticks.iter().map(|tick| *timeline.values.get(*tick)?).collect())
    }));
    columns
}
