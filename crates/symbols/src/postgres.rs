//! Names of PostgreSQL's wait events.
//!
//! Most names are compiled into `switch` statements and their numbers change with each major
//! version, so they come from a table that `scripts/postgres-wait-events` makes by asking the
//! servers themselves. What a binary exports as an array takes precedence.

use crate::protocol::Postgres;

/// Lines of major version, class and the class's names in order, with `-` for a gap.
const TABLE: &str = include_str!("postgres_wait_events.txt");

const FIRST_TRANCHE: &str = "XactBuffer";

pub fn wait_event_name(server: &Postgres, event: u32) -> String {
    let number = (event & 0xffff) as usize;
    let class = match event >> 24 {
        1 => "LWLock",
        3 => "Lock",
        4 => "BufferPin",
        5 => "Activity",
        6 => "Client",
        7 => "Extension",
        8 => "IPC",
        9 => "Timeout",
        10 => "IO",
        11 => "InjectionPoint",
        _ => return format!("Unknown:{event:#x}"),
    };
    let mut listed = listed_names(server.major_version, class);
    let name = match class {
        "Lock" if !server.lock_tags.is_empty() => server.lock_tags.get(number).map(String::as_str),
        // LWLock tranches are numbered after the individual locks, and forks of PostgreSQL have more of those.
        "LWLock" if !server.individual_lwlocks.is_empty() => {
            let tranches = listed.skip_while(|name| *name != FIRST_TRANCHE);
            server
                .individual_lwlocks
                .iter()
                .map(String::as_str)
                .chain(tranches.map(|name| name as &str))
                .nth(number)
        }
        _ => listed.nth(number),
    };
    match name.filter(|name| name.starts_with(char::is_alphabetic)) {
        Some(name) => format!("{class}:{name}"),
        None => format!("{class}:{number}"),
    }
}

fn listed_names(version: Option<u32>, class: &str) -> impl Iterator<Item = &'static str> + use<> {
    let names = version.and_then(|version| {
        let prefix = format!("{version} {class} ");
        TABLE.lines().find_map(|line| line.strip_prefix(&prefix))
    });
    names.unwrap_or_default().split_whitespace()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_version_gets_numbers_and_what_it_exports() {
        let server =
            Postgres { major_version: Some(99), lock_tags: vec!["relation".into()], ..Postgres::default() };
        let names = [0x0300_0000, 0x0a00_0007, 0x0100_0008].map(|event| wait_event_name(&server, event));
        assert_eq!(names, ["Lock:relation", "IO:7", "LWLock:8"]);
    }
}
