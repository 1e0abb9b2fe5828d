//! Works out a server's [`SessionLayout`] from the code of a few functions that it exports.
//!
//! Every offset comes from the binary at hand, so any version or build will do in which these
//! functions do the same job. A function must point to exactly one place, or it is not trusted.

mod mysql;
mod postgres;
mod redis;
#[cfg(test)]
mod tests;

use super::elf::Elf;
use super::evaluate::{Base, Effect, Value};
use crate::session::{Path, Root, SessionLayout, Unrecognised};

type Found<T> = Result<T, Unrecognised>;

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

struct Function {
    name: &'static str,
    effects: Vec<Effect>,
}

impl Function {
    /// The first of these that the binary has.
    fn named(elf: &Elf, names: &[&'static str]) -> Found<Self> {
        let (name, extent) = names
            .iter()
            .find_map(|name| Some((*name, elf.symbol(name)?)))
            .ok_or_else(|| missing(names[0]))?;
        Ok(Self { name, effects: elf.effects(extent).ok_or(Unrecognised::Architecture)? })
    }

    /// The one thing that `pick` finds among the effects, however often.
    fn only<T: PartialEq>(&self, pick: impl FnMut(&Effect) -> Option<T>) -> Found<T> {
        let mut found = self.effects.iter().filter_map(pick);
        found.next().filter(|first| found.all(|other| other == *first)).ok_or_else(|| self.not_understood())
    }

    fn not_understood(&self) -> Unrecognised {
        Unrecognised::UnknownCode(crate::names::readable(self.name))
    }

    /// The offsets of what it returns, in terms of its first argument.
    fn result<const N: usize>(&self) -> Found<[i64; N]> {
        self.only(|effect| match effect {
            Effect::Return([value, _]) => from_argument(*value),
            _ => None,
        })
    }

    /// The offset of the only field of this size that it reads from its first argument.
    fn field_read(&self, size: u8) -> Found<i64> {
        self.only(|effect| match *effect {
            Effect::Load { address, bytes } if bytes == size => {
                from_argument(Some(address)).map(|[field]| field)
            }
            _ => None,
        })
    }

    /// The offset of the only pointer in its first argument that it passes on as a first argument.
    fn field_passed_on(&self) -> Found<i64> {
        self.only(|effect| {
            let Effect::Call { arguments: [Some(first), ..], .. } = effect else { return None };
            let is_pointer = |&address: &Value| self.effects.contains(&Effect::Load { address, bytes: 8 });
            from_argument(first.source().filter(is_pointer)).map(|[field]| field)
        })
    }
}

fn missing(name: &str) -> Unrecognised {
    Unrecognised::MissingSymbol(crate::names::readable(name))
}

/// The offsets of a value that comes from the first argument.
fn from_argument<const N: usize>(value: Option<Value>) -> Option<[i64; N]> {
    match value?.parts() {
        (Base::Argument(0), offsets) => offsets.try_into().ok(),
        _ => None,
    }
}

/// The path to a static or thread-local variable at this address.
fn variable(address: Value) -> Option<Path> {
    match address.parts() {
        (Base::Zero, &[address]) => Some(Path { root: Root::Absolute, offsets: vec![address] }),
        (Base::ThreadPointer, &[offset]) => Some(Path { root: Root::ThreadPointer, offsets: vec![offset] }),
        _ => None,
    }
}

impl Path {
    fn then(&self, offsets: &[i64]) -> Self {
        Self { root: self.root, offsets: [&self.offsets, offsets].concat() }
    }
}
