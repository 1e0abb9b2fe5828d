//! Rules read from their text, and indexed.

use super::meaning::Meaning;
use crate::activities::Activity;
use serde::de::{Deserialize, IntoDeserializer, value};
use std::collections::HashMap;

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {mistake}")]
pub struct RulesError {
    line: usize,
    mistake: Mistake,
}

#[derive(Debug, thiserror::Error)]
enum Mistake {
    #[error("{}", .0.to_string().replace("variant", "heading"))]
    Heading(value::Error),
    #[error("`{0}` has no heading; start with one, such as `lock:` or `idle:`")]
    NoHeading(String),
    #[error("`{0}` needs the form NAME=NAME under this heading")]
    NoPair(String),
    #[error("`{0}` is not a name; part names with spaces, leave out arguments, and write * for a space")]
    NoName(String),
}

#[derive(Default)]
pub struct Rules {
    pub thread_functions: HashMap<String, String>,
    pub renamed: HashMap<String, String>,
    meanings: Table<Meaning>,
    activities: Table<Activity>,
}

#[derive(Clone, Copy)]
enum Heading {
    Meaning(Meaning),
    Activity(Activity),
}

impl Heading {
    fn named(name: &str) -> Result<Self, value::Error> {
        let name = || name.to_lowercase().into_deserializer();
        let activity: Result<_, value::Error> = Activity::deserialize(name());
        activity.map(Self::Activity).or_else(|_| Meaning::deserialize(name()).map(Self::Meaning))
    }
}

impl Rules {
    pub fn parse(text: &str) -> Result<Self, RulesError> {
        let (mut rules, mut heading) = (Self::default(), None);
        for (line, text) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            for word in text.split_whitespace().take_while(|word| !word.starts_with('#')) {
                let outcome = match (word.strip_suffix(':').filter(|name| !name.ends_with(':')), heading) {
                    (Some(name), _) => {
                        Heading::named(name).map(|named| heading = Some(named)).map_err(Mistake::Heading)
                    }
                    (None, Some(heading)) => rules.add(word, heading),
                    (None, None) => Err(Mistake::NoHeading(word.into())),
                };
                outcome.map_err(|mistake| RulesError { line, mistake })?;
            }
        }
        Ok(rules)
    }

    fn add(&mut self, name: &str, heading: Heading) -> Result<(), Mistake> {
        use Meaning::*;
        let is_paired =
            |(open, close)| name.matches::<char>(open).count() == name.matches::<char>(close).count();
        if name.ends_with([',', ';'])
            || name.ends_with("()")
            || ![('(', ')'), ('[', ']')].into_iter().all(is_paired)
        {
            return Err(Mistake::NoName(name.into()));
        }
        let pair = name
            .split_once('=')
            .map(|(from, to)| [(from.into(), to.into())])
            .ok_or(Mistake::NoPair(name.into()));
        match heading {
            Heading::Meaning(Renamed) => self.renamed.extend(pair?),
            Heading::Meaning(ThreadFunction) => self.thread_functions.extend(pair?),
            Heading::Meaning(
                meaning @ (KernelMemory | KernelFault | KernelDisk | KernelSync | KernelFutex),
            ) => self.meanings.kernel_functions.add(name, meaning),
            Heading::Meaning(meaning) => self.meanings.add(name, meaning),
            Heading::Activity(activity) => self.activities.add(name, activity),
        }
        Ok(())
    }

    pub fn meanings(&self, in_kernel: bool, module: &str, function: Option<&str>) -> u64 {
        self.meanings.find(in_kernel, module, function).fold(0, |all, meaning| all | 1 << meaning as u32)
    }

    pub fn activity(&self, in_kernel: bool, module: &str, function: Option<&str>) -> Option<Activity> {
        self.activities.find(in_kernel, module, function).min()
    }
}

/// What some rules say of functions and modules.
struct Table<T> {
    functions: Patterns<T>,
    modules: Patterns<T>,
    kernel_functions: Patterns<T>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        let none = || Patterns { exact: HashMap::new(), starred: Vec::new() };
        Self { functions: none(), modules: none(), kernel_functions: none() }
    }
}

impl<T: Copy> Table<T> {
    fn add(&mut self, name: &str, value: T) {
        match (name.strip_suffix("_[k]"), name.strip_circumfix('[', ']')) {
            (Some(function), _) => self.kernel_functions.add(function, value),
            (None, Some(module)) => self.modules.add(module, value),
            (None, None) => self.functions.add(name, value),
        }
    }

    fn find(&self, in_kernel: bool, module: &str, function: Option<&str>) -> impl Iterator<Item = T> {
        let functions = if in_kernel { &self.kernel_functions } else { &self.functions };
        let of_module = (!in_kernel).then(|| self.modules.find(module));
        function.map(|name| functions.find(name)).into_iter().flatten().chain(of_module.into_iter().flatten())
    }
}

struct Patterns<T> {
    exact: HashMap<String, Vec<T>>,
    /// The pieces between the stars.
    starred: Vec<(Vec<String>, T)>,
}

impl<T: Copy> Patterns<T> {
    fn add(&mut self, pattern: &str, value: T) {
        if pattern.contains('*') {
            self.starred.push((pattern.split('*').map(Into::into).collect(), value));
        } else {
            self.exact.entry(pattern.into()).or_default().push(value);
        }
    }

    fn find(&self, name: &str) -> impl Iterator<Item = T> {
        let starred = self.starred.iter().filter(move |(pieces, _)| matches(pieces, name));
        self.exact.get(name).into_iter().flatten().chain(starred.map(|(_, value)| value)).copied()
    }
}

fn matches(pieces: &[String], name: &str) -> bool {
    let [first, middle @ .., last] = pieces else { return false };
    let between = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between
        .and_then(|rest| middle.iter().try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some()
}
