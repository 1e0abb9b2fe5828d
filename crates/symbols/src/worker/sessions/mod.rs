//! Works out a server's [`SessionLayout`] from the code of a few functions that it exports.
//!
//! Every offset comes from the binary at hand, so any version or build will do in which these
//! functions do the same job. A function must point to exactly one place, or it is not trusted.

mod function;
mod mysql;
mod postgres;
mod redis;
#[cfg(test)]
mod tests;

use super::elf::Elf;
use crate::session::SessionLayout;
use function::Found;

/// None for a program that is none of these servers.
pub fn layout(elf: &Elf) -> Option<Found<SessionLayout>> {
    let has = |name| elf.symbol(name).is_some();
    let locate = if has("pgstat_report_activity") {
        postgres::layout
    } else if has("processCommand") && has("server") {
        redis::layout
    } else if has("thd_query_string") || has("_current_thd") {
        mysql::mariadb_layout
    } else if has("thd_sql_command") || has("_Z15thd_sql_commandPK3THD") {
        mysql::mysql_layout
    } else {
        return None;
    };
    Some(locate(elf))
}
