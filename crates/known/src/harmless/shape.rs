//! The kinds of value that are harmless, and what each looks like.

use super::HIDDEN;
use crate::databases::DATABASES;
use crate::program::lists;

const LONGEST: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// One or several, perhaps with units: `4G`, `1m30s`, `0-3,8`, `3600 1`.
    Number,
    Port,
    /// A keyword, or a list of them: `read committed`.
    Word,
    /// Words, perhaps with values of their own: `index_merge=on,mrr=off`.
    Keywords,
    /// A host, user or database, or the URL of one.
    Place,
    Path,
}

impl Shape {
    /// What may be kept of a value that should have this shape.
    pub fn keep(self, value: &str) -> Option<String> {
        let fits = match self {
            Self::Number => is_numbers(value) || lists("all default inf max unlimited", value),
            Self::Port => value.split(',').all(is_port),
            Self::Word => is_made_of(value, " _-.,+"),
            Self::Keywords => is_made_of(value, " _-.,+~=:;@%(){}"),
            Self::Place if value.contains("://") => return url(value),
            Self::Place => value.split(',').all(is_host) || value.starts_with(['/', '.']) && is_path(value),
            Self::Path => is_path(value),
        };
        (fits || is_switch(value)).then(|| value.into())
    }
}

pub fn is_switch(value: &str) -> bool {
    let switches = ["0", "1", "on", "off", "yes", "no", "true", "false", "auto", "none", "always", "never"];
    switches.iter().any(|switch| switch.eq_ignore_ascii_case(value))
}

/// Letters, digits and the given marks only.
pub fn is_made_of(text: &str, marks: &str) -> bool {
    text.len() <= LONGEST && text.chars().all(|letter| letter.is_alphanumeric() || marks.contains(letter))
}

pub fn is_name(text: &str) -> bool {
    (1..=100).contains(&text.len()) && is_made_of(text, "_-.")
}

pub fn is_path(text: &str) -> bool {
    is_made_of(text, "_-.,+/~")
}

fn is_numbers(text: &str) -> bool {
    let is_number = |part: &str| {
        part.starts_with(|letter: char| letter.is_ascii_digit() || letter == '.')
            && part.split(|letter: char| !letter.is_alphabetic()).all(|unit| unit.len() <= 3)
    };
    is_made_of(text, " .,:+-%")
        && text.split([' ', ',', ':', '-']).all(|part| part.is_empty() || is_number(part))
}

fn is_port(text: &str) -> bool {
    text.parse::<u16>().is_ok()
}

fn is_host(text: &str) -> bool {
    let host = text.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(text, |(host, _)| host);
    is_made_of(host, "_-.") || host.trim_matches(['[', ']']).parse::<std::net::Ipv6Addr>().is_ok()
}

/// A database's URL less its password and parameters. Any other URL may hold a token anywhere.
pub fn url(text: &str) -> Option<String> {
    let (scheme, rest) = text.split_once("://")?;
    DATABASES.iter().find(|database| lists(database.schemes, scheme.trim_start_matches("jdbc:")))?;
    // People leave `@`, `/` and `?` unescaped in passwords, so the last `@` ends the login.
    let (login, place) = match rest.rsplit_once('@') {
        Some((login, _)) if login.contains(['?', ';', '&']) => return None,
        Some((login, place)) => match login.split_once(':') {
            Some((user, _)) if is_made_of(user, "_-.") => (format!("{user}:{HIDDEN}@"), place),
            // Redis clients take a lone word as the password.
            _ => (format!("{HIDDEN}@"), place),
        },
        None => (String::new(), rest),
    };
    let (place, parameters) = place
        .split_once(['?', ';'])
        .map_or((place, String::new()), |(place, _)| (place, format!("?{HIDDEN}")));
    let (hosts, database) = place.split_once('/').unwrap_or((place, ""));
    (hosts.split(',').all(is_host) && is_made_of(database, "_-."))
        .then(|| format!("{scheme}://{login}{place}{parameters}"))
}
