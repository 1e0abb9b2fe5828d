//! Rules read from their text, and indexed.

use super::meaning::Meaning;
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
    functions: Patterns,
    modules: Patterns,
    kernel_functions: Patterns,
}

impl Rules {
    pub fn parse(text: &str) -> Result<Self, RulesError> {
        let (mut rules, mut heading) = (Self::default(), None);
        for (line, text) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            for word in text.split_whitespace().take_while(|word| !word.starts_with('#')) {
                let outcome = match (word.strip_suffix(':').filter(|name| !name.ends_with(':')), heading) {
                    (Some(name), _) => Meaning::deserialize(name.to_lowercase().into_deserializer())
                        .map(|meaning| heading = Some(meaning))
                        .map_err(Mistake::Heading),
                    (None, Some(meaning)) => rules.add(word, meaning),
                    (None, None) => Err(Mistake::NoHeading(word.into())),
                };
                outcome.map_err(|mistake| RulesError { line, mistake })?;
            }
        }
        Ok(rules)
    }

    fn add(&mut self, name: &str, meaning: Meaning) -> Result<(), Mistake> {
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
        match (meaning, name.strip_circumfix('[', ']')) {
            (Renamed, _) => self.renamed.extend(pair?),
            (ThreadFunction, _) => self.thread_functions.extend(pair?),
            (KernelMemory | KernelFault | KernelDisk | KernelSync | KernelFutex, _) => {
                self.kernel_functions.add(name, meaning)
            }
            (_, Some(module)) => self.modules.add(module, meaning),
            (_, None) => self.functions.add(name, meaning),
        }
        Ok(())
    }

    pub fn meanings(&self, in_kernel: bool, module: &str, function: Option<&str>) -> u64 {
        let of_function = |patterns: &Patterns| function.map_or(0, |name| patterns.meanings(name));
        if in_kernel {
            of_function(&self.kernel_functions)
        } else {
            self.modules.meanings(module) | of_function(&self.functions)
        }
    }
}

#[derive(Default)]
struct Patterns {
    exact: HashMap<String, u64>,
    /// The pieces between the stars.
    starred: Vec<(Vec<String>, u64)>,
}

impl Patterns {
    fn add(&mut self, pattern: &str, meaning: Meaning) {
        if pattern.contains('*') {
            self.starred.push((pattern.split('*').map(Into::into).collect(), 1 << meaning as u32));
        } else {
            *self.exact.entry(pattern.into()).or_default() |= 1 << meaning as u32;
        }
    }

    fn meanings(&self, name: &str) -> u64 {
        let matching = self.starred.iter().filter(|(pieces, _)| matches(pieces, name));
        matching.fold(self.exact.get(name).copied().unwrap_or(0), |all, (_, meaning)| all | meaning)
    }
}

fn matches(pieces: &[String], name: &str) -> bool {
    let [first, middle @ .., last] = pieces else { return false };
    let between = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between
        .and_then(|rest| middle.iter().try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some()
}
