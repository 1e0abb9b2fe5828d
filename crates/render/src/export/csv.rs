//! One row a window.

use super::columns::Columns;
use crate::printable;
use hostprof_analyze::results::SelectedRecording;
use hostprof_recording::Recording;
use std::io;

/// What was not measured is an empty field.
pub fn csv(input: &SelectedRecording) -> io::Result<Vec<u8>> {
    let (recording, columns) = (input.recording(), Columns::of(input));
    let labels = &recording.header.labels;
    let mut writer = csv::Writer::from_writer(Vec::new());
    let names = columns.names();
    let names = ["time".into()].into_iter().chain(names).chain(["marks".into()]);
    writer
        .write_record(names.chain(labels.keys().map(|key| format!("label.{key}"))).map(|name| text(&name)))?;
    let labels: Vec<String> = labels.values().map(|value| text(value)).collect();
    let mut marks =
        Vec::from_iter(recording.marks.iter().map(|mark| (mark.at_us as f64 / 1e6, mark.name.as_str())));
    marks.sort_by(|a, b| a.0.total_cmp(&b.0));
    columns.each_row(|row| {
        let [start_s, end_s] = [0, 1].map(|column| row[column].unwrap_or_default());
        writer.write_field(time(recording, start_s))?;
        for value in row {
            let value = value.filter(|value| value.is_finite());
            writer.write_field(value.map(figure).unwrap_or_default())?;
        }
        let [first, end] = [start_s, end_s].map(|at_s| marks.partition_point(|mark| mark.0 < at_s));
        writer.write_field(text(
            &Vec::from_iter(marks[first..end.max(first)].iter().map(|mark| mark.1)).join("; "),
        ))?;
        Ok(writer.write_record(&labels)?)
    })?;
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

/// In UTC, or empty for a recording with no clock.
pub(super) fn time(recording: &Recording, at_s: f64) -> String {
    let unix_us = recording.header.started_unix_us.map(|us| us.saturating_add((at_s * 1e6).round() as i64));
    let time = unix_us.and_then(|us| jiff::Timestamp::from_microsecond(us).ok());
    time.map(|time| format!("{time:.6}")).unwrap_or_default()
}

pub(super) fn figure(value: f64) -> String {
    ((value * 1e6).round() / 1e6).to_string()
}

/// A spreadsheet would run what looks like a formula, unless an apostrophe comes first.
pub(super) fn text(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) && text.parse::<f64>().is_err();
    format!("{}{}", if is_formula { "'" } else { "" }, printable(text))
}
