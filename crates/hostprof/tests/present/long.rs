//! A range of a long recording is read with the ticks around it added up, and must come out the same.

use crate::made::Desk;
use hostprof_recording::{Entry, FeedWindow, Mark, Tick, Writer, read_entries};
use std::fs::File;

const SECOND: u64 = 1_000_000;
const TICKS: u64 = 1500;

/// Repeats a real recording's ticks. `one-line.json` has no lines to add up, so it is parsed in full.
fn stretched(name: &str) -> Desk {
    let desk = Desk::with_data("recordings", &[name]);
    let (mut entries, mut ticks) = (Vec::new(), Vec::new());
    let header = read_entries(&std::fs::read(desk.0.path().join(name)).unwrap(), |entry| {
        match entry {
            Entry::Tick(tick) => ticks.push(tick),
            Entry::Window(_) | Entry::FeedEnd(_) | Entry::End(_) => {}
            definition => entries.push(definition),
        }
        Ok(())
    });
    for (number, tick) in (0..TICKS).zip(ticks.iter().cycle()) {
        let (start_us, end_us) = ((number * SECOND) as i64, ((number + 1) * SECOND) as i64);
        let ops = if number == TICKS - 20 { 10.0 } else { 1000.0 + (number % 7) as f64 };
        entries.push(Entry::Tick(Tick { end_us: end_us as u64, ..tick.clone() }));
        entries.push(Entry::Window(FeedWindow { start_us, end_us, ops, ..FeedWindow::default() }));
    }
    entries.push(Entry::Mark(Mark { at_us: 40 * SECOND as i64, name: "early".into() }));
    let path = desk.0.path().join("by-lines.json");
    Writer::new(File::create(&path).unwrap(), &header.unwrap()).unwrap().append(&entries).unwrap();
    desk.write("one-line.json", &std::fs::read_to_string(path).unwrap().replace('\n', ""));
    desk
}

fn assert_alike(desk: &Desk, command: &str) {
    let [by_lines, in_full] = ["by-lines.json", "one-line.json"]
        .map(|file| desk.text(&command.replace("FILE", file)).replace(file, "FILE"));
    let difference = by_lines.lines().zip(in_full.lines()).find(|(one, other)| one != other);
    assert!(by_lines == in_full, "{command}: {difference:#?}");
}

#[test]
fn a_range_of_a_released_recording_is_the_same_as_when_all_is_parsed() {
    let desk = stretched("mariadb-redo.after.json.gz");
    assert_alike(&desk, "report FILE --from -1m --format json");
    assert_alike(&desk, "export FILE --from 10 --to early --format csv");
}

#[test]
fn a_range_with_statements_is_the_same_as_when_all_is_parsed() {
    let desk = stretched("pg18-stripped-scan.json.gz");
    assert_alike(&desk, "report FILE --from 700 --to 760 --format json");
}
