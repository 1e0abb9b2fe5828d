//! Values that come with a name: server variables, long options, properties and the environment.

use super::shape::{Shape, is_made_of, is_switch};
use super::{HIDDEN, words};
use crate::databases::DATABASES;
use crate::program::{Program, lists, matches};
use crate::tools::TOOLS;
use crate::wrappers::WRAPPERS;
use std::collections::HashMap;
use std::sync::LazyLock;

const TUNING_ENVIRONMENT: &str = "
    LD_PRELOAD GLIBC_TUNABLES MALLOC_CONF JE_MALLOC_CONF MALLOC_ARENA_MAX MALLOC_ARENA_TEST MALLOC_TOP_PAD_
    MALLOC_MMAP_THRESHOLD_ MALLOC_MMAP_MAX_ MALLOC_TRIM_THRESHOLD_ TCMALLOC_RELEASE_RATE
    TCMALLOC_MAX_TOTAL_THREAD_CACHE_BYTES TCMALLOC_AGGRESSIVE_DECOMMIT MIMALLOC_ALLOW_LARGE_OS_PAGES
    MIMALLOC_LARGE_OS_PAGES MIMALLOC_RESERVE_HUGE_OS_PAGES MIMALLOC_PURGE_DELAY MIMALLOC_ARENA_EAGER_COMMIT
    GOGC GOMAXPROCS GOMEMLIMIT";

/// Whether an environment variable tunes an allocator or a runtime.
pub fn is_tuning_environment(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && lists(TUNING_ENVIRONMENT, name)
}

/// The value if it is known to be harmless under that name, or else [`HIDDEN`].
pub fn variable(name: &str, value: &str) -> String {
    keep(name, value).unwrap_or_else(|| HIDDEN.into())
}

pub(super) fn keep(name: &str, value: &str) -> Option<String> {
    if is_tuning_environment(name) {
        return is_made_of(value, " _-.,+/:=").then(|| value.into());
    }
    let shapes = shapes(name);
    // Even whether a password is empty is not ours to tell.
    let is_plain = (value.is_empty() || is_switch(value)) && !words::ends_in_credential(&words::of(name));
    shapes.iter().find_map(|shape| shape.keep(value)).or_else(|| is_plain.then(|| value.into()))
}

/// The shapes that a name's value is known to have.
pub(super) fn shapes(name: &str) -> Vec<Shape> {
    let words = words::of(name);
    let name = name.to_lowercase().replace('-', "_");
    let name = name.trim_start_matches("loose_");
    let mut shapes = Vec::from_iter(LISTED.names.get(name).copied());
    let last = words.last().map_or("", String::as_str);
    if words.iter().any(|word| words::is_credential(word)) || words::ends_in_credential(&words) {
        // As in `authentication_timeout` and `innodb_ft_max_token_size`.
        shapes.extend(words::QUANTITIES.contains(last).then_some(Shape::Number));
        return shapes;
    }
    shapes
        .extend(LISTED.patterns.iter().filter(|(pattern, _)| matches(pattern, name)).map(|(_, shape)| shape));
    let by_words = [
        (words.iter().any(|word| words::QUANTITIES.contains(word.as_str())), Shape::Number),
        (last == "port", Shape::Port),
        (words::CHOICES.contains(last), Shape::Word),
        (words::PLACES.contains(last), Shape::Place),
        (words::PATHS.contains(last), Shape::Path),
    ];
    shapes.extend(by_words.into_iter().filter_map(|(applies, shape)| applies.then_some(shape)));
    shapes
}

pub(super) fn programs() -> impl Iterator<Item = &'static Program> {
    let of_databases =
        DATABASES.iter().flat_map(|database| database.clients.iter().chain([&database.server]));
    // `cockroach` is both, and only its options as a tool are known.
    TOOLS.iter().map(|tool| &tool.program).chain(of_databases).chain(WRAPPERS)
}

pub(super) fn lists_by_shape(program: &Program) -> [(&'static str, Shape); 5] {
    [
        (program.numbers, Shape::Number),
        (program.ports, Shape::Port),
        (program.keywords, Shape::Keywords),
        (program.places, Shape::Place),
        (program.paths, Shape::Path),
    ]
}

/// The variables and long options of all programs.
#[derive(Default)]
struct Listed {
    names: HashMap<&'static str, Shape>,
    patterns: Vec<(&'static str, Shape)>,
}

static LISTED: LazyLock<Listed> = LazyLock::new(|| {
    let mut listed = Listed::default();
    for (list, shape) in programs().flat_map(lists_by_shape) {
        for name in list.split_ascii_whitespace().filter(|name| !name.starts_with('-')) {
            if name.contains('*') {
                listed.patterns.push((name, shape));
            } else {
                listed.names.insert(name, shape);
            }
        }
    }
    listed
});
