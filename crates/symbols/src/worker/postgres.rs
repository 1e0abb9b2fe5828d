//! What a PostgreSQL server's binary says about its wait events.

use super::elf::Elf;
use super::image::Image;
use crate::protocol::Postgres;
use object::{Object, ObjectSection, ObjectSymbol};
use std::collections::HashMap;
use std::ffi::CStr;

const MAX_NAMES: u64 = 256;
const MAX_NAME_BYTES: usize = 64;

pub fn describe(elf: &Elf) -> Option<Postgres> {
    let symbol = |name: &str| {
        let mut symbols = elf.files().flat_map(|file| file.dynamic_symbols().chain(file.symbols()));
        symbols.find(|symbol| symbol.is_definition() && symbol.name_bytes() == Ok(name.as_bytes()))
    };
    symbol("pgstat_get_wait_event")?;
    let names = |array| symbol(array).map_or(Vec::new(), |array| strings(elf, array.address(), array.size()));
    Some(Postgres {
        wait_event_pointer: symbol("my_wait_event_info").map(|symbol| symbol.address()),
        major_version: major_version(elf),
        individual_lwlocks: names("IndividualLWLockNames"),
        lock_tags: names("LockTagTypeNames"),
    })
}

/// From the text that `postgres --version` prints.
fn major_version(elf: &Elf) -> Option<u32> {
    const BANNER: &[u8] = b"postgres (PostgreSQL) ";
    let constants = elf.file.section_by_name(".rodata")?.data().ok()?;
    let version = &constants[memchr::memmem::find(constants, BANNER)? + BANNER.len()..];
    str::from_utf8(version.split(|byte| !byte.is_ascii_digit()).next()?).ok()?.parse().ok()
}

/// An array of pointers to strings. Each pointer is in a relocation, or else in place.
fn strings(elf: &Elf, start: u64, size: u64) -> Vec<String> {
    let image = Image::of(&elf.file);
    let slots = start..start.saturating_add(size.min(MAX_NAMES * 8));
    let relocations = elf.file.dynamic_relocations().into_iter().flatten();
    let relocated: HashMap<u64, u64> = relocations
        .filter(|(slot, _)| slots.contains(slot))
        .map(|(slot, relocation)| (slot, relocation.addend() as u64))
        .collect();
    let string = |slot| {
        let in_place = || Some(u64::from_le_bytes(*image.bytes_at(slot)?.first_chunk()?));
        let pointer = relocated.get(&slot).copied().or_else(in_place).filter(|pointer| *pointer != 0)?;
        let text = CStr::from_bytes_until_nul(image.bytes_at(pointer)?).ok()?.to_str().ok()?;
        (text.len() <= MAX_NAME_BYTES).then(|| text.to_owned())
    };
    slots.step_by(8).map(|slot| string(slot).unwrap_or_default()).collect()
}
