//! What the functions and modules of a stack say about it.
//!
//! Rules are text: a heading such as `lock:` gives the [`Meaning`] of the names after it, and one such as
//! `sorting:` their [`Activity`]. A `*` stands for any text, a name in square brackets is a module's file
//! name, and `#` starts a comment.

mod meaning;
mod table;

pub use meaning::{Meaning, Meanings};
pub use table::RulesError;

use crate::activities::Activity;
use crate::databases::DATABASES;
use std::sync::{LazyLock, OnceLock};
use table::Rules;

static BUILT_IN: LazyLock<Rules> = LazyLock::new(|| {
    let texts = DATABASES.iter().flat_map(|database| [database.rules, database.activities]);
    let texts = texts.chain([include_str!("common.txt")]);
    Rules::parse(&Vec::from_iter(texts).join("\n")).expect("the built-in rules are sound")
});
static TAUGHT: OnceLock<Rules> = OnceLock::new();

/// Adds a user's rules for the rest of the process. Only the first call counts.
pub fn teach(text: &str) -> Result<(), RulesError> {
    let rules = Rules::parse(text)?;
    TAUGHT.get_or_init(|| rules);
    Ok(())
}

/// The user's come first.
fn all() -> impl Iterator<Item = &'static Rules> {
    TAUGHT.get().into_iter().chain([&*BUILT_IN])
}

/// All that the rules say of a frame. A class that the user gives it replaces the built-in one.
pub fn meanings(in_kernel: bool, module: &str, function: Option<&str>) -> Meanings {
    use Meaning::*;
    const CLASSES: u64 =
        1 << Lock as u32 | 1 << Idle as u32 | 1 << Network as u32 | 1 << Disk as u32 | 1 << Other as u32;
    let each = all().map(|rules| rules.meanings(in_kernel, module, function));
    Meanings(
        each.fold(0, |earlier, later| {
            earlier | if earlier & CLASSES == 0 { later } else { later & !CLASSES }
        }),
    )
}

/// The activity that a frame is part of.
pub fn activity(in_kernel: bool, module: &str, function: Option<&str>) -> Option<Activity> {
    all().find_map(|rules| rules.activity(in_kernel, module, function))
}

/// The name of a lock that is taken in this function.
pub fn lock_name(function: &str) -> &str {
    all().find_map(|rules| rules.renamed.get(function)).map_or(function, |name| name)
}

/// The function that a thread of this name starts in, for where a binary has no name for it.
pub fn thread_function(thread: &str) -> Option<&'static str> {
    let thread = thread.trim_end_matches(|letter: char| letter.is_ascii_digit());
    all().find_map(|rules| rules.thread_functions.get(thread)).map(String::as_str)
}
