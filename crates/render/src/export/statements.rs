//! One row for each window and statement.

use super::csv::{figure, text, time};
use hostprof_analyze::results::SelectedRecording;
use hostprof_analyze::threads::Class;
use hostprof_analyze::ticks;
use std::io;

/// With `only`, just the rows of that statement.
pub fn csv_by_statement(input: &SelectedRecording, only: Option<&str>) -> io::Result<Vec<u8>> {
    let recording = input.recording();
    let classes = Vec::from_iter(Class::ALL.into_iter().filter(|class| *class != Class::Idle));
    let mut writer = csv::Writer::from_writer(Vec::new());
    let names = ["time", "start_s", "end_s", "statement", "load", "client", "seconds"].map(String::from);
    writer
        .write_record(names.into_iter().chain(classes.iter().map(|it| format!("seconds.{}", it.name()))))?;
    for tick in ticks::within(recording, input.from_s, input.to_s) {
        let (start_s, end_s) = recording.tick_span(tick);
        let statements = input.threads.statement_seconds(tick..tick + 1);
        for statement in statements.iter().filter(|it| only.is_none_or(|text| text == it.text)) {
            let fields = [
                time(recording, start_s),
                figure(start_s),
                figure(end_s),
                text(&statement.text),
                statement.load.to_string(),
                text(statement.client.as_deref().unwrap_or_default()),
                figure(statement.seconds),
            ];
            let parts = classes.iter().map(|class| figure(*statement.classes.get(class).unwrap_or(&0.0)));
            writer.write_record(fields.into_iter().chain(parts))?;
        }
    }
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}
