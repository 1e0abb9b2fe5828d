//! Saved logs as a recording: a benchmark's for throughput, and any of the host beside it.

use crate::host_logs::{self, HostOptions};
use crate::lines::Lines;
use crate::parser::{ENDS_TOO_SOON, Parser};
use crate::runs::{Out, WARM_UP};
use crate::stamp::Stamp;
use crate::{ColumnNames, Event, periods};
use anyhow::{Context, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use hostprof_recording::{EndReason, Entry, Feed, FeedEnd, FeedWindow, Header, Mark, Notice, Recording};
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

/// Runs whose logs have no clock are laid end to end, this far apart.
const PAUSE_US: i64 = 1_000_000;

#[derive(Default)]
pub struct Import {
    /// The logs are of load generators that started at the same moment, and add up.
    pub together: bool,
    pub columns: ColumnNames,
    /// If this is None, a host log is refused. Otherwise [`Import::finish_with_host`] takes such logs in.
    pub host: Option<HostOptions>,
    host_logs: Vec<host_logs::Log>,
    runs: Vec<LoggedFeed>,
    logs: u64,
    warnings: Vec<String>,
}

struct LoggedFeed {
    feed: Feed,
    windows: Vec<FeedWindow>,
    marks: Vec<Mark>,
    end: FeedEnd,
    unix_start_us: Option<i64>,
    /// The time of day at its start, from the stamps on its lines.
    stamp: Option<Stamp>,
    /// The run that had reported last when this one began, how far it had got, and in how many windows.
    began_after: Option<(usize, i64, usize)>,
}

/// What had to be assumed is in the recording's notices.
pub struct Imported {
    /// The recording without `host_entries`.
    recording: Recording,
    host_entries: Vec<Entry>,
    /// With host logs, what stands in for the target.
    pub stand_in: Option<String>,
}

impl Imported {
    pub fn recording(mut self) -> Recording {
        for entry in self.host_entries {
            self.recording.push(entry).expect("the encoder defines what it uses");
        }
        self.recording
    }

    pub fn header(&mut self) -> &mut Header {
        &mut self.recording.header
    }

    /// The entries are made one at a time, since an entry takes several times the memory of a window.
    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        let Recording { notices, feeds, windows, marks, feed_ends, end, .. } = &self.recording;
        (notices.iter().cloned().map(Entry::Notice))
            .chain(self.host_entries.iter().cloned())
            .chain(feeds.iter().cloned().map(Entry::Feed))
            .chain(windows.iter().map(Entry::Window))
            .chain(marks.iter().cloned().map(Entry::Mark))
            .chain(feed_ends.iter().cloned().map(Entry::FeedEnd))
            .chain(end.iter().cloned().map(Entry::End))
    }
}

impl Import {
    /// Adds the runs of one log. `name` is for messages.
    pub fn read(&mut self, name: &str, log: impl Read) -> anyhow::Result<()> {
        let first = self.runs.len();
        let mut log = DecodeReaderBytesBuilder::new().build(log);
        let (mut parser, mut lines) =
            (Parser::new(Out { columns: self.columns.clone(), ..Out::default() }), Lines::default());
        let mut buffer = vec![0; 1 << 16];
        let (mut latest, mut host, mut stamps) = (None, host_logs::Reader::default(), BTreeMap::new());
        loop {
            let length = log.read(&mut buffer).with_context(|| format!("cannot read {name}"))?;
            lines.push(if length == 0 { b"\n" } else { &buffer[..length] }, |number, line| {
                if self.host.is_none() || !host.line(number, line) {
                    let earlier_events = parser.out.events.len();
                    parser.line(number, line);
                    note_stamp(&mut stamps, &parser.out.events[earlier_events..], line);
                }
            });
            if length == 0 {
                parser.finish(None);
            }
            if let Some(error) = &parser.out.error {
                bail!("{name}, {error}");
            }
            parser.out.events.drain(..).for_each(|event| self.take(event, first, &mut latest));
            if length == 0 {
                break;
            }
        }
        // The notice goes into a file that may be shared, so it names no directory.
        let file = Path::new(name).file_name().unwrap_or_default().display().to_string();
        if self.runs.len() == first
            && let Some(log) = host.finish(&file)?
        {
            self.host_logs.push(log);
            return Ok(());
        }
        let is_empty = parser.out.line_number == 0;
        let runs = &mut self.runs[first..];
        if runs.iter().all(|run| run.windows.is_empty() && run.end.totals.is_none()) {
            match runs.iter().find_map(|run| run.end.failure.as_ref()) {
                Some(failure) => {
                    bail!("{name} holds no throughput: {failure} before its first report; the log says more")
                }
                None if is_empty && lines.has_skipped => {
                    bail!(
                        "{name} has only lines of over 16 KiB; if it is JSON, `jq .` breaks it into shorter ones"
                    )
                }
                None if is_empty => bail!("{name} is empty"),
                None => bail!(
                    "{name} holds no throughput: {}",
                    parser.why_no_reports().as_deref().unwrap_or(ENDS_TOO_SOON)
                ),
            }
        }
        for (id, start_us) in parser.out.unix_starts_us {
            runs[id as usize].unix_start_us = Some(start_us);
        }
        stamps.into_iter().for_each(|(id, (stamp, _))| runs[id as usize].stamp = stamp);
        self.warnings.extend(parser.out.warnings.iter().map(|warning| format!("{file}: {warning}")));
        self.logs += 1;
        Ok(())
    }

    fn take(&mut self, event: Event, first: usize, latest: &mut Option<usize>) {
        let reached_us = |run: &LoggedFeed| run.windows.last().map_or(0, |window| window.end_us);
        match event {
            Event::Start { feed, .. } => self.runs.push(LoggedFeed {
                feed: Feed { source: self.logs, ..feed },
                windows: Vec::new(),
                marks: Vec::new(),
                end: FeedEnd::default(),
                unix_start_us: None,
                stamp: None,
                began_after: latest.map(|at| (at, reached_us(&self.runs[at]), self.runs[at].windows.len())),
            }),
            Event::Window(window) => {
                let index = *latest.insert(first + window.feed as usize);
                self.runs[index].windows.push(window);
            }
            Event::End(end) if end.labels.get(WARM_UP.0).is_some_and(|phase| phase == WARM_UP.1) => {
                self.runs[first + end.feed as usize].windows.clear();
            }
            Event::End(end) => {
                let index = first + end.feed as usize;
                self.runs[index].end = end;
            }
            Event::Mark(mark) => {
                if let Some(run) = latest.map(|index| &mut self.runs[index]) {
                    run.marks.push(Mark { at_us: reached_us(run), ..mark });
                }
            }
            Event::Settings(_) => {}
        }
    }

    pub fn finish(mut self) -> Imported {
        let started_unix_us = self.runs.iter().filter_map(|run| run.unix_start_us).min();
        self.place_runs(started_unix_us.unwrap_or(0));
        let first_window = self.runs.iter().find_map(|run| run.windows.first());
        let mut recording = Recording::default();
        recording.header = Header {
            hostprof: env!("CARGO_PKG_VERSION").into(),
            started_unix_us,
            interval_us: first_window.map_or(0, |window| (window.end_us - window.start_us) as u64),
            ..Header::default()
        };
        recording.notices.extend(self.warnings.into_iter().map(notice));
        for (feed, mut run) in (0..).zip(self.runs) {
            let offset_us = run.feed.start_us;
            for window in &mut run.windows {
                window.feed = feed;
                window.start_us += offset_us;
                window.end_us += offset_us;
            }
            recording.windows.extend(run.windows);
            recording.feeds.push(run.feed);
            recording
                .marks
                .extend(run.marks.into_iter().map(|mark| Mark { at_us: mark.at_us + offset_us, ..mark }));
            recording.feed_ends.push(FeedEnd { feed, at_us: run.end.at_us + offset_us, ..run.end });
        }
        recording.end = Some(hostprof_recording::End { reason: EndReason::LogsEnded });
        Imported { recording, host_entries: Vec::new(), stand_in: None }
    }

    /// As `finish`, with what the logs of the host hold.
    pub fn finish_with_host(mut self) -> anyhow::Result<Imported> {
        let (logs, options) = (std::mem::take(&mut self.host_logs), self.host.take().unwrap_or_default());
        let stamps = Vec::from_iter(self.runs.iter().map(|run| {
            run.unix_start_us.map(|us| Stamp { seconds: us as f64 / 1e6, is_unix: true }).or(run.stamp)
        }));
        let Imported { mut recording, .. } = self.finish();
        let Some(first) = logs.first() else {
            return Ok(Imported { recording, host_entries: Vec::new(), stand_in: None });
        };
        let periods = periods::of(&recording, &stamps);
        if periods.is_empty() {
            bail!(
                "{} is the output of {}, which measures the host and not a benchmark's work; give the benchmark's log beside it",
                first.name,
                first.tool
            );
        }
        let host = host_logs::record(logs, &periods, &options)?;
        recording.header.target = Some("the whole host".into());
        recording.header.interval_us = (host.interval_s * 1e6) as u64;
        recording.notices.extend(host.accounts.into_iter().map(notice));
        Ok(Imported { recording, host_entries: host.entries, stand_in: Some(host.stand_in) })
    }

    fn place_runs(&mut self, started_unix_us: i64) {
        let known_start = |run: &LoggedFeed| run.unix_start_us.map(|start_us| start_us - started_unix_us);
        let known_ends =
            self.runs.iter().filter_map(|run| Some(known_start(run)? + run.end.at_us + PAUSE_US));
        let mut free_from_us = known_ends.max().filter(|_| !self.together).unwrap_or(0);
        for index in 0..self.runs.len() {
            let run = &self.runs[index];
            if self.together && index > 0 && self.runs[index - 1].feed.source != run.feed.source {
                free_from_us = 0;
            }
            // If the other run reported again, the two ran side by side.
            let beside =
                run.began_after.filter(|(other, _, windows)| self.runs[*other].windows.len() > *windows);
            let beside = beside.zip(run.windows.first()).map(|((other, reached_us, _), first)| {
                self.runs[other].feed.start_us + reached_us - first.end_us
            });
            let start_us = known_start(run).or(beside);
            let run = &mut self.runs[index];
            run.feed.start_unknown = start_us.is_none();
            run.feed.start_us = start_us.unwrap_or(free_from_us);
            if run.end.at_us > 0 {
                free_from_us =
                    free_from_us.max(run.feed.start_us + run.end.at_us + PAUSE_US).min(i64::MAX / 4);
            }
        }
    }
}

fn notice(text: String) -> Notice {
    Notice { at_us: 0, source: "import".into(), text }
}

/// Keeps each run's start by the stamps on the lines of its first few reports, and how many it has had.
/// A report is never early, so the earliest start is the truest.
fn note_stamp(stamps: &mut BTreeMap<u64, (Option<Stamp>, u8)>, events: &[Event], line: &str) {
    const REPORTS_LOOKED_AT: u8 = 5;
    let Some((id, reached_us)) = events.iter().rev().find_map(|event| match event {
        Event::Window(window) => Some((window.feed, window.end_us)),
        Event::End(end) if !stamps.contains_key(&end.feed) => Some((end.feed, end.at_us)),
        _ => None,
    }) else {
        return;
    };
    let (earliest, seen) = stamps.entry(id).or_default();
    if *seen < REPORTS_LOOKED_AT {
        *seen += 1;
        let start = Stamp::of(line).map(|it| Stamp { seconds: it.seconds - reached_us as f64 / 1e6, ..it });
        *earliest = earliest.iter().copied().chain(start).min_by(|a, b| a.seconds.total_cmp(&b.seconds));
    }
}
