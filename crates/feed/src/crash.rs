//! The traces that any program leaves in a log when it dies.

use crate::command::is_benchmark;
use crate::scan::past;

const STACK_TRACES: [&str; 7] = [
    "Exception in thread \"",
    "Traceback (most recent call last)",
    "panic: ",
    "fatal error: ",
    "terminate called ",
    "Received signal ",
    "# A fatal error has been detected by the Java",
];
const SIGNALS: [&str; 5] =
    ["Segmentation fault", "Bus error", "Illegal instruction", "Floating point exception", "(core dumped)"];

pub fn is_sign_of_crash(line: &str) -> bool {
    // A shell says which command was killed, and it may be the script's own iostat.
    let killed_benchmark =
        || past(line, " Killed ").is_some_and(|command| command.split(' ').any(is_benchmark));
    STACK_TRACES.iter().any(|start| line.starts_with(start))
        || matches!(line, "Killed" | "Aborted")
        || SIGNALS.iter().any(|signal| line.contains(signal))
        || line.contains("' panicked at ")
        || killed_benchmark()
}
