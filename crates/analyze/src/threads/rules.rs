//! Looks frames up in `rules.txt`.

use hostprof_recording::Module;
use std::collections::HashMap;
use std::sync::LazyLock;

/// The headings of `rules.txt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Meaning {
    Server,
    Request,
    RequestThread,
    PoolTask,
    Background,
    Parking,
    Condition,
    Lock,
    Idle,
    Sending,
    Network,
    Disk,
    Other,
    Spin,
    LockLoop,
    FlushLoop,
    IdleLoop,
    LoopCheck,
    Commit,
    MakingRoom,
    Replay,
    ThreadFunction,
    Allocator,
    AllocatorLock,
    Primitive,
    Container,
    Renamed,
    KernelMemory,
    KernelFault,
    KernelDisk,
    KernelSync,
    KernelFutex,
}

/// All that the rules say of one frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    meanings: u64,
    pub in_kernel: bool,
    pub is_named: bool,
}

impl Traits {
    pub fn of(module: &str, function: Option<&str>) -> Self {
        let in_kernel = module == Module::KERNEL;
        let rules = &RULES[usize::from(in_kernel)];
        let meanings =
            rules.modules.meanings(module) | function.map_or(0, |name| rules.functions.meanings(name));
        Self { meanings, in_kernel, is_named: function.is_some() }
    }

    pub fn means(self, meaning: Meaning) -> bool {
        self.meanings & 1 << meaning as u32 != 0
    }
}

/// The name of a lock that is taken in this function.
pub fn lock_name(function: &str) -> &str {
    RULES[0].renamed.get(function).unwrap_or(&function)
}

/// The function that a thread of this name starts in, for where a binary has no name for it.
pub fn thread_function(thread: &str) -> Option<&'static str> {
    RULES[0].thread_functions.get(thread.trim_end_matches(|letter: char| letter.is_ascii_digit())).copied()
}

#[derive(Default)]
struct Rules {
    thread_functions: HashMap<&'static str, &'static str>,
    renamed: HashMap<&'static str, &'static str>,
    functions: Patterns,
    modules: Patterns,
}

#[derive(Default)]
struct Patterns {
    exact: HashMap<&'static str, u64>,
    /// The pieces between the stars.
    starred: Vec<(Vec<&'static str>, u64)>,
}

/// For user frames, and for kernel frames.
static RULES: LazyLock<[Rules; 2]> = LazyLock::new(|| {
    use serde::de::{Deserialize, IntoDeserializer, value};
    let mut all = <[Rules; 2]>::default();
    let (mut meaning, mut in_kernel) = (0, false);
    for line in include_str!("rules.txt").lines().filter(|line| !line.starts_with('#')) {
        if let Some(heading) = line.strip_suffix(':') {
            let parsed: Result<_, value::Error> = Meaning::deserialize(heading.into_deserializer());
            meaning = 1 << parsed.expect("each heading is a meaning") as u32;
            in_kernel = heading.starts_with("kernel_");
            continue;
        }
        let rules = &mut all[usize::from(in_kernel)];
        for name in line.split_whitespace() {
            match name.strip_prefix('[').and_then(|name| name.strip_suffix(']')) {
                Some(module) => rules.modules.add(module, meaning),
                None if meaning == 1 << Meaning::Renamed as u32 => rules.renamed.extend(name.split_once('=')),
                None if meaning == 1 << Meaning::ThreadFunction as u32 => {
                    rules.thread_functions.extend(name.split_once('='))
                }
                None => rules.functions.add(name, meaning),
            }
        }
    }
    all
});

impl Patterns {
    fn add(&mut self, pattern: &'static str, meaning: u64) {
        if pattern.contains('*') {
            self.starred.push((pattern.split('*').collect(), meaning));
        } else {
            *self.exact.entry(pattern).or_default() |= meaning;
        }
    }

    fn meanings(&self, name: &str) -> u64 {
        let matching = self.starred.iter().filter(|(pieces, _)| matches(pieces, name));
        matching.fold(self.exact.get(name).copied().unwrap_or(0), |all, (_, meaning)| all | meaning)
    }
}

fn matches(pieces: &[&str], name: &str) -> bool {
    let [first, middle @ .., last] = pieces else { return false };
    let between = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between
        .and_then(|rest| middle.iter().try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some()
}

#[test]
fn names_match_whole_or_by_their_stars() {
    let means = |module, function, meaning| Traits::of(module, function).means(meaning);
    assert!(means("libc.so.6", Some("pthread_mutex_timedlock"), Meaning::Lock));
    assert!(means("libjemalloc.so.2", None, Meaning::Allocator));
    assert!(means("server", Some("absl::lts_2024::Mutex::LockSlow"), Meaning::Lock));
    assert!(!means("server", Some("my_malloc"), Meaning::Allocator));
    assert!(!means(Module::KERNEL, Some("free"), Meaning::Allocator));
}
