//! Settings as they are gathered.

use std::collections::BTreeMap;

#[derive(Default)]
pub struct Values(pub BTreeMap<String, String>);

impl Values {
    /// No setting is longer, whatever a target puts in its arguments.
    const LONGEST: usize = 400;

    pub fn set(&mut self, name: impl Into<String>, value: Option<impl AsRef<str>>) {
        if let Some(value) = value {
            let words: Vec<&str> = value.as_ref().split_whitespace().collect();
            self.0.insert(name.into(), words.join(" ").chars().take(Self::LONGEST).collect());
        }
    }

    pub fn set_choice(&mut self, name: impl Into<String>, text: Option<String>) {
        self.set(name, text.as_deref().map(chosen));
    }
}

/// Some sysfs files list their choices, and put the active one in brackets.
pub fn chosen(text: &str) -> &str {
    text.split_once('[').and_then(|(_, rest)| rest.split_once(']')).map_or(text, |(chosen, _)| chosen)
}
