//! Progress and warnings.

use hostprof_recording::{Entry, Status, printable};
use std::io::{IsTerminal, Write};

/// Erases a status line first, if there can be one.
pub fn say(text: &str) {
    say_as(if std::io::stderr().is_terminal() { "\r\x1b[Khostprof" } else { "hostprof" }, text);
}

/// Writes over the terminal's last line.
pub fn show_status(line: &str) {
    let _ = std::io::stderr().write_all(format!("\r\x1b[K{}", printable(line)).as_bytes());
}

/// Unlike `eprintln!`, it does not panic if the reader has gone.
pub fn say_as(program: &str, text: &str) {
    let _ = std::io::stderr().write_all(format!("{program}: {}\n", printable(text)).as_bytes());
}

/// One line for each reason for which collectors are not running.
pub fn say_what_is_missing(entries: &[Entry]) {
    let mut missing = Vec::<(&str, Vec<&str>)>::new();
    for entry in entries {
        let Entry::Collector(collector) = entry else { continue };
        if let (Status::Unavailable | Status::Failed, Some(reason)) = (collector.status, &collector.reason) {
            match missing.iter_mut().find(|(known, _)| known == reason) {
                Some((_, names)) => names.push(&collector.name),
                None => missing.push((reason, vec![&collector.name])),
            }
        }
    }
    for (reason, names) in missing {
        say(&format!("not recording {}: {reason}", names.join(", ")));
    }
}
