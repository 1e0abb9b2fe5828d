//! The global offset table, through which code reaches variables and other functions.

use crate::worker::image::ElfFile;
use object::elf::{PT_TLS, R_AARCH64_TLS_TPREL, R_X86_64_TPOFF64};
use object::read::elf::ProgramHeader;
use object::{Architecture, LittleEndian as LE, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable};
use object::{RelocationFlags, RelocationTarget};
use std::collections::HashMap;

/// The slots that lead into the file itself. They hold an address before any load bias, or a
/// thread-local variable's distance from the thread pointer.
pub struct Got(HashMap<u64, u64>);

impl Got {
    pub fn of(file: &ElfFile) -> Self {
        let mut slots = HashMap::new();
        for section in [".got", ".got.plt"].into_iter().filter_map(|name| file.section_by_name(name)) {
            let words = section.data().unwrap_or_default().as_chunks().0.iter();
            let address = |index: u64| section.address().wrapping_add(index * 8);
            slots.extend(words.zip(0..).map(|(word, index)| (address(index), u64::from_le_bytes(*word))));
        }
        for (slot, relocation) in file.dynamic_relocations().into_iter().flatten() {
            let Some(contents) = slots.get_mut(&slot) else { continue };
            let base = match relocation.target() {
                RelocationTarget::Symbol(index) => {
                    let symbol =
                        file.dynamic_symbol_table().and_then(|table| table.symbol_by_index(index).ok());
                    symbol.filter(|symbol| !symbol.is_undefined()).map(|symbol| symbol.address())
                }
                _ => Some(0),
            };
            let start = match (file.architecture(), relocation.flags()) {
                (Architecture::X86_64, RelocationFlags::Elf { r_type: R_X86_64_TPOFF64 })
                | (Architecture::Aarch64, RelocationFlags::Elf { r_type: R_AARCH64_TLS_TPREL }) => {
                    thread_locals_start(file)
                }
                _ => Some(0),
            };
            let sum = start.zip(base).map(|(start, base)| start.wrapping_add(base));
            *contents = sum.map_or(0, |sum| sum.wrapping_add_signed(relocation.addend()));
        }
        slots.retain(|_, contents| *contents != 0);
        Self(slots)
    }

    pub fn target(&self, slot: u64) -> Option<u64> {
        self.0.get(&slot).copied()
    }
}

/// A program's own thread-local variables end at the thread pointer on x86-64. On arm64 they follow
/// a header of 16 bytes.
fn thread_locals_start(file: &ElfFile) -> Option<u64> {
    let segment = file.elf_program_headers().iter().find(|segment| segment.p_type(LE) == PT_TLS)?;
    let (start, alignment) = (segment.p_vaddr(LE), segment.p_align(LE).max(1));
    if file.architecture() == Architecture::Aarch64 {
        return 16_u64.checked_next_multiple_of(alignment);
    }
    Some(start.wrapping_sub(start.checked_add(segment.p_memsz(LE))?.checked_next_multiple_of(alignment)?))
}
