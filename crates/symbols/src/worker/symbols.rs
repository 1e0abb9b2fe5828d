//! Symbols by address. Their names stay in the mapped files until one is asked for.

use super::image::ElfFile;
use crate::names;
use crate::protocol::Symbol;
use object::elf::{STT_FUNC, STT_GNU_IFUNC, STT_OBJECT};
use object::read::elf::Sym;
use object::{LittleEndian as LE, StringTable};
use std::ops::Range;

/// How far back to look for a symbol that encloses the ones after it.
const MAX_NESTED: usize = 64;
/// Longer names are not worth demangling.
const MAX_NAME_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Function,
    Variable,
}

struct Entry {
    start: u64,
    size: u64,
    name: u32,
    table: u8,
}

pub struct Symbols {
    /// In order of address.
    entries: Vec<Entry>,
    strings: Vec<StringTable<'static>>,
}

impl Symbols {
    pub fn new<'a>(files: impl Iterator<Item = &'a ElfFile>, kind: Kind) -> Self {
        let types: &[_] = if kind == Kind::Function { &[STT_FUNC, STT_GNU_IFUNC] } else { &[STT_OBJECT] };
        let (mut entries, mut strings) = (Vec::new(), Vec::new());
        for table in files.flat_map(|file| [file.elf_symbol_table(), file.elf_dynamic_symbol_table()]) {
            let defined = table.iter().filter(|symbol| {
                types.contains(&symbol.st_type()) && !symbol.is_undefined(LE) && !symbol.is_absolute(LE)
            });
            entries.extend(defined.map(|symbol| Entry {
                start: symbol.st_value(LE),
                size: symbol.st_size(LE),
                name: symbol.st_name(LE),
                table: strings.len() as u8,
            }));
            strings.push(table.strings());
        }
        entries.sort_unstable_by_key(|entry| entry.start);
        entries.shrink_to_fit();
        Self { entries, strings }
    }

    /// The symbol whose size covers `address`, or else one of no size exactly at `known_start`, as
    /// assembly has them. Failing both it is nameless: a neighbour's name would be wrong.
    pub fn holding(&self, address: u64, known_start: u64) -> Symbol {
        let before = &self.entries[..self.entries.partition_point(|entry| entry.start <= address)];
        let holds = |entry: &&Entry| {
            address - entry.start < entry.size || (entry.size, entry.start) == (0, known_start)
        };
        let Some(start) = before.iter().rev().take(MAX_NESTED).find(holds).map(|entry| entry.start) else {
            return Symbol { start: known_start, name: None };
        };
        let from_start = &before[before.partition_point(|entry| entry.start < start)..];
        let aliases = from_start.iter().take_while(|entry| entry.start == start).filter(holds);
        let name = aliases.filter_map(|entry| self.name(entry)).min_by_key(|name| names::obscurity(name));
        Symbol { start, name: name.map(names::readable) }
    }

    /// The part of `extent` around `address` in which no symbol starts or ends.
    pub fn narrow(&self, extent: Range<u64>, address: u64) -> Range<u64> {
        let next = self.entries.partition_point(|entry| entry.start <= address);
        let near = &self.entries[next.saturating_sub(MAX_NESTED)..self.entries.len().min(next + 1)];
        let edges = near.iter().flat_map(|entry| [entry.start, entry.start.saturating_add(entry.size)]);
        edges.fold(extent, |extent, edge| match edge <= address {
            true => extent.start.max(edge)..extent.end,
            false => extent.start..extent.end.min(edge),
        })
    }

    fn name(&self, entry: &Entry) -> Option<&'static str> {
        let bytes = self.strings[usize::from(entry.table)].get(entry.name).ok()?;
        str::from_utf8(bytes).ok().filter(|name| (1..MAX_NAME_BYTES).contains(&name.len()))
    }
}
