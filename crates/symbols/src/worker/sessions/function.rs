//! Questions about what one of a server's functions does with its argument.

use crate::session::{Path, Root, Unrecognised};
use crate::worker::elf::Elf;
use crate::worker::evaluate::{Base, Effect, Value};

pub type Found<T> = Result<T, Unrecognised>;

pub struct Function {
    name: &'static str,
    pub effects: Vec<Effect>,
}

impl Function {
    /// The first of these that the binary has.
    pub fn named(elf: &Elf, names: &[&'static str]) -> Found<Self> {
        let (name, extent) = names
            .iter()
            .find_map(|name| Some((*name, elf.symbol(name)?)))
            .ok_or_else(|| missing(names[0]))?;
        Ok(Self { name, effects: elf.effects(extent).ok_or(Unrecognised::Architecture)? })
    }

    /// The one thing that `pick` finds among the effects, however often.
    pub fn only<T: PartialEq>(&self, pick: impl FnMut(&Effect) -> Option<T>) -> Found<T> {
        let mut found = self.effects.iter().filter_map(pick);
        found.next().filter(|first| found.all(|other| other == *first)).ok_or_else(|| self.not_understood())
    }

    pub fn not_understood(&self) -> Unrecognised {
        Unrecognised::UnknownCode(crate::names::readable(self.name))
    }

    /// The offsets of what it returns, in terms of its first argument.
    pub fn result<const N: usize>(&self) -> Found<[i64; N]> {
        self.only(|effect| match effect {
            Effect::Return([value, _]) => from_argument(*value),
            _ => None,
        })
    }

    /// The offset of the only field of this size that it reads from its first argument.
    pub fn field_read(&self, size: u8) -> Found<i64> {
        self.only(|effect| match *effect {
            Effect::Load { address, bytes } if bytes == size => {
                from_argument(Some(address)).map(|[field]| field)
            }
            _ => None,
        })
    }

    /// The offset of the only pointer in its first argument that it passes on as a first argument.
    pub fn field_passed_on(&self) -> Found<i64> {
        self.only(|effect| {
            let Effect::Call { arguments: [Some(first), ..], .. } = effect else { return None };
            let is_pointer = |&address: &Value| self.effects.contains(&Effect::Load { address, bytes: 8 });
            from_argument(first.source().filter(is_pointer)).map(|[field]| field)
        })
    }
}

pub fn missing(name: &str) -> Unrecognised {
    Unrecognised::MissingSymbol(crate::names::readable(name))
}

/// The offsets of a value that comes from the first argument.
pub fn from_argument<const N: usize>(value: Option<Value>) -> Option<[i64; N]> {
    match value?.parts() {
        (Base::Argument(0), offsets) => offsets.try_into().ok(),
        _ => None,
    }
}

/// The path to a static or thread-local variable at this address.
pub fn variable(address: Value) -> Option<Path> {
    match address.parts() {
        (Base::Zero, &[address]) => Some(Path { root: Root::Absolute, offsets: vec![address] }),
        (Base::ThreadPointer, &[offset]) => Some(Path { root: Root::ThreadPointer, offsets: vec![offset] }),
        _ => None,
    }
}

impl Path {
    pub(super) fn then(&self, offsets: &[i64]) -> Self {
        Self { root: self.root, offsets: [&self.offsets, offsets].concat() }
    }
}
