//! Takes any bytes through all that hostprof does with them. A panic is a bug.

mod garble;
mod statement;

pub use garble::garbled;
pub use statement::statement;

use hostprof_analyze::results::{
    Diff, Gate, Hosts, Layout, Report, SelectedRecording, Selection, Source, Table,
};
use hostprof_analyze::throughput::Throughput;

use hostprof_feed::{Import, Live};
use hostprof_known::harmless;
use hostprof_recording::Recording;
use hostprof_recording::splice::Join;
use hostprof_render::text::{self, Detail};
use hostprof_render::{Terminal, export, html, json};

pub fn source(bytes: &[u8]) -> Option<Source> {
    Some(Source { name: "run".into(), recording: Recording::parse(bytes).ok()? })
}

/// As `report`, `diff`, `table` and `export` do, in each format.
pub fn present(sound: &Source, damaged: Source) {
    let sources = [sound.clone(), damaged];
    let (sound, damaged) = sources.split_at(1);
    let all = Selection::default();
    let mut pages = Vec::new();
    if let Ok(report) = Report::of(&damaged[0], &all) {
        json::report(&report).unwrap();
        html::report(&report, &damaged[0], Detail::Normal, "");

        export::csv(&SelectedRecording::new(&damaged[0], &all).unwrap()).unwrap();
        if let Some(profile) = &report.profile {
            let (parts, filter) = (vec![(None, profile.clone())], export::StackFilter::Busy);
            let stacks = export::Stacks { parts, filter, rooted_in_statements: false };
            export::pprof(&stacks, report.started_unix_us).unwrap();
        }
        pages.push(text::report(&report, Detail::Normal, ""));
    }
    for (before, after) in [(sound, damaged), (damaged, &sources[..])] {
        if let Ok(diff) = Diff::of(before, after, &all, Gate::default()) {
            json::diff(&diff).unwrap();
            pages.push(text::diff(&diff, Detail::Normal));
        }
    }
    pages.extend(
        Table::of(sound, damaged, &all, &Layout::default()).map(|table| text::table(&table, Detail::Full)),
    );
    pages.extend(Hosts::of(&sources, &all, 36).map(|hosts| text::hosts(&hosts, Detail::Full)));
    for page in pages {
        let text = page.for_terminal(Terminal::default());
        assert!(!text.is_empty() && !text.contains(|letter: char| letter.is_control() && letter != '\n'));
    }
}

/// As the sidecar cuts a range out of its files.
pub fn join(files: [&[u8]; 2], from_unix_us: i64) {
    let mut join = Join::new(from_unix_us..i64::MAX, &hostprof_recording::Reader::default());
    if files.iter().all(|file| {
        hostprof_recording::input::Input::from_bytes(file).is_ok_and(|file| join.add(file).is_ok())
    }) {
        join.finish();
    }
}

/// A benchmark's output, live and saved. None if it is refused.
pub fn log(bytes: &[u8]) -> Option<Source> {
    let mut live = Live::new(&[], 0);
    for (second, chunk) in (0..).zip(bytes.chunks(97)) {
        live.push(0, chunk, second * 1_000_000);
    }
    live.finish(None, bytes.len() as i64 * 20_000);

    let mut import = Import::default();
    import.read("log", bytes).ok()?;
    let imported = import.finish();
    // What `import` writes, every command must be able to read.
    let entries: Vec<_> = imported.entries().collect();
    let recording = Recording::from_entries(imported.recording().header, entries).unwrap();
    for run in Throughput::of(&recording).runs {
        assert!(run.windows.iter().all(|window| window.rate().is_finite() && window.ops >= 0.0));
    }
    Some(Source { name: "log".into(), recording })
}

/// A command line, one word to a line.
pub fn arguments(bytes: &[u8]) {
    let words: Vec<String> = String::from_utf8_lossy(bytes).lines().map(Into::into).collect();
    harmless::command(&words);
    for pair in words.windows(2) {
        harmless::label(&pair[0], &pair[1]);
    }
    for word in &words {
        drop(hostprof_poll::Address::parse(word));
    }
}
