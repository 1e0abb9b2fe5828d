//! Settings and indexes, as part of a sentence.

use crate::units::{bytes, shortened};
use hostprof_analyze::host::{LOAD, SettingChange};
use hostprof_analyze::server::{IndexChange, Presence};

const LONGEST_VALUE: usize = 40;

/// Such as `sort_buffer_size went from 256 KiB to 32 KiB`.
pub fn change(setting: &SettingChange) -> String {
    change_in("the server", setting)
}

/// `owner` is the process whose setting it is.
pub fn change_in(owner: &str, SettingChange { name, before, after, .. }: &SettingChange) -> String {
    let [before, after] = [before, after].map(|it| {
        it.as_deref()
            .map_or(if name.starts_with(LOAD) { "its default" } else { "unset" }.into(), |it| value(name, it))
    });
    let bare = ["server.", "target.option.", "target.env.", "target."]
        .iter()
        .find_map(|family| name.strip_prefix(family));
    let subject = match name.strip_prefix(LOAD) {
        Some(option) => format!("the load's {option}"),
        None if name == "server.version" => format!("{owner}'s version"),
        None if name.starts_with("target.") && !name.starts_with("target.option.") => {
            format!("{owner}'s {}", bare.unwrap_or(name))
        }
        None => bare.unwrap_or(name).into(),
    };
    format!("{subject} went from {before} to {after}")
}

/// Such as `the index orders_customer on orders (customer) is gone`.
/// `more` counts the table's other indexes that came or went with it.
pub fn index(IndexChange { change, name, table, columns }: &IndexChange, more: usize) -> String {
    let [name, table, columns] = [name, table, &columns.join(", ")].map(|it| shortened(it, LONGEST_VALUE));
    let state = if *change == Presence::Gone { "gone" } else { "new" };
    match more {
        0 => format!("the index {name} on {table} ({columns}) is {state}"),
        _ => format!("the index {name} and {more} more on {table} are {state}"),
    }
}

/// MySQL gives its sizes in bytes.
pub fn value(name: &str, value: &str) -> String {
    let is_bytes = [
        "_buffer_size",
        "_pool_size",
        "_file_size",
        "_log_capacity",
        "_table_size",
        "query_cache_size",
        "maxmemory",
    ];
    match value.parse::<u64>() {
        Ok(count @ 1024..)
            if is_bytes.iter().any(|end| name.ends_with(end)) && count.is_multiple_of(1024) =>
        {
            bytes(count as f64).replace(".00 ", " ").replace(".0 ", " ")
        }
        _ if value.is_empty() => "empty".into(),
        _ => shortened(value, LONGEST_VALUE),
    }
}
