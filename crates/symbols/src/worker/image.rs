//! The segments of an ELF file that are loaded into memory.

use object::LittleEndian as LE;
use object::elf::{PT_LOAD, ProgramHeader64};
use object::read::elf::{ElfFile64, ProgramHeader};

pub type ElfFile = ElfFile64<'static, LE>;

/// Keeps a layout within one message.
const MAX_SEGMENTS: usize = 64;

pub fn loaded(file: &ElfFile) -> impl Iterator<Item = &'static ProgramHeader64<LE>> + use<> {
    file.elf_program_headers().iter().filter(|segment| segment.p_type(LE) == PT_LOAD).take(MAX_SEGMENTS)
}

/// The contents of a file as they are loaded.
pub struct Image(Vec<(u64, &'static [u8])>);

impl Image {
    pub fn of(file: &ElfFile) -> Self {
        let contents =
            |segment: &ProgramHeader64<LE>| Some((segment.p_vaddr(LE), segment.data(LE, file.data()).ok()?));
        Self(loaded(file).filter_map(contents).collect())
    }

    /// From an address to the end of its segment.
    pub fn bytes_at(&self, address: u64) -> Option<&'static [u8]> {
        self.0.iter().find_map(|(start, bytes)| {
            bytes.get(usize::try_from(address.checked_sub(*start)?).ok()?..).filter(|rest| !rest.is_empty())
        })
    }
}
