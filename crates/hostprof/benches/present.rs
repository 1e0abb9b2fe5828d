//! Times the reading commands on a real recording that is stretched in length and in breadth.
//!
//! `RECORDING=run.json cargo bench -p hostprof --bench present`. The recording needs a feed.

use criterion::{Criterion, criterion_group, criterion_main};
use hostprof_recording::{Entry, Header, Recording, Rows, ThreadTick, Tick, Writer, read_entries};
use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

const HOUR_US: u64 = 3_600_000_000;

/// A recording's first run, as what is defined once and what comes again in each tick.
struct Model {
    header: Header,
    recording: Recording,
    definitions: Vec<Entry>,
    ticks: Vec<Tick>,
}

impl Model {
    fn read(path: &Path) -> Self {
        let bytes = std::fs::read(path).expect("RECORDING can be read");
        let (mut definitions, mut ticks) = (Vec::new(), Vec::new());
        let take = |entry| {
            match entry {
                Entry::Tick(tick) => ticks.push(tick),
                Entry::Window(_) | Entry::FeedEnd(_) | Entry::End(_) | Entry::Gap(_) => {}
                definition => definitions.push(definition),
            }
            Ok(())
        };
        let header = read_entries(&bytes, take).expect("RECORDING is a recording");
        Self { header, recording: Recording::parse(&bytes).unwrap(), definitions, ticks }
    }

    /// Gives each stack, wait site, device and other instance `copies - 1` siblings.
    fn widen(&mut self, copies: u64) {
        let recording = &self.recording;
        let counts =
            [recording.frames.len(), recording.stack_count(), recording.sites.len(), recording.series.len()];
        let [frames, stacks, sites, series] = counts.map(|count| count as u64);
        let originals = self.definitions.clone();
        for copy in 1..copies {
            self.definitions.extend(originals.iter().cloned().filter_map(|mut entry| {
                match &mut entry {
                    Entry::Frames(frames) => frames.iter_mut().for_each(|frame| frame.offset += copy),
                    Entry::Stacks(rows) => rows.iter_mut().for_each(|[caller, frame]| {
                        *caller += if *caller == 0 { 0 } else { copy * stacks };
                        *frame += copy * frames;
                    }),
                    Entry::Series(rows) => {
                        rows.iter_mut().for_each(|(_, instance)| *instance += &format!("-{copy}"))
                    }
                    Entry::Site(_) => {}
                    _ => return None,
                }
                Some(entry)
            }));
        }
        let has_instance: HashSet<u64> =
            (0..series).filter(|id| !recording.series[*id as usize].instance.is_empty()).collect();
        for tick in &mut self.ticks {
            let values: Rows<2> =
                tick.values.iter().copied().filter(|[id, _]| has_instance.contains(id)).collect();
            tick.values.extend(siblings(&values, copies, [series, 0]));
            let Some(ThreadTick { waits, running, behind, cpu_stacks, wait_stacks, waker_stacks, .. }) =
                &mut tick.threads
            else {
                continue;
            };
            for (rows, steps) in [
                (waits, [sites, 0, 0]),
                (running, [sites, 0, 0]),
                (behind, [sites, 0, 0]),
                (wait_stacks, [sites, stacks, 0]),
                (waker_stacks, [sites, stacks, 0]),
            ] {
                let more = siblings(rows, copies, steps);
                rows.extend(more);
            }
            let more = siblings(cpu_stacks, copies, [stacks, 0]);
            cpu_stacks.extend(more);
        }
    }

    /// Repeats the ticks that have a window of their own. The first holds the start-up, and comes once.
    fn write(&self, path: PathBuf, length_us: u64) -> PathBuf {
        let mut writer = Writer::new(File::create(&path).unwrap(), &self.header).unwrap();
        writer.append(&self.definitions).unwrap();
        let pairs: Vec<_> = self.ticks.iter().zip(&self.recording.windows).collect();
        assert!(pairs.len() > 2, "RECORDING has a feed, and is longer than two ticks");
        let step_us = self.header.interval_us;
        let ends = (1..=length_us / step_us).map(|number| number * step_us);
        for (end_us, (tick, window)) in ends.zip(pairs[..1].iter().chain(pairs[1..].iter().cycle())) {
            let mut window = (*window).clone();
            (window.start_us, window.end_us) = ((end_us - step_us) as i64, end_us as i64);
            writer.append(&[Entry::Tick(Tick { end_us, ..(*tick).clone() }), Entry::Window(window)]).unwrap();
        }
        println!("{}: {:.1} MB", path.display(), writer.bytes() as f64 / 1e6);
        path
    }
}

fn siblings<const N: usize>(rows: &Rows<N>, copies: u64, steps: [u64; N]) -> Vec<[u64; N]> {
    let copy =
        |copy: u64| rows.iter().map(move |row| std::array::from_fn(|cell| row[cell] + copy * steps[cell]));
    (1..copies).flat_map(copy).collect()
}

fn commands(criterion: &mut Criterion) {
    let source =
        PathBuf::from(std::env::var_os("RECORDING").expect("RECORDING names a recording with a feed"));
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let mut model = Model::read(&source);
    let mut inputs = Vec::from([1, 10, 24].map(|hours| {
        (format!("{hours}h"), model.write(directory.join(format!("{hours}h.json")), hours * HOUR_US))
    }));
    model.widen(10);
    inputs.push(("1h-wide".into(), model.write(directory.join("1h-wide.json"), HOUR_US)));

    for (size, path) in inputs {
        let mut group = criterion.benchmark_group(size);
        group
            .sample_size(10)
            .warm_up_time(Duration::from_millis(1))
            .measurement_time(Duration::from_millis(1));
        let file = path.to_str().unwrap();
        for (name, arguments) in [
            ("report", &["report", file][..]),
            ("diff", &["diff", file, file]),
            ("diff-html", &["diff", file, file, "--format=html"]),
            ("export-csv", &["export", file]),
            ("export-pprof", &["export", file, "--format=pprof"]),
            ("table", &["table", "--before", file, "--after", file]),
        ] {
            let mut command = Command::new(env!("CARGO_BIN_EXE_hostprof"));
            command.args(arguments).stdout(Stdio::null());
            group.bench_function(name, |bencher| {
                bencher.iter(|| assert!(command.status().unwrap().success()))
            });
        }
    }
}

criterion_group!(benches, commands);
criterion_main!(benches);
