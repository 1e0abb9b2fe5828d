//! One binary, with its debug file.

use super::evaluate::{Effect, Evaluator};
use super::image::{ElfFile, loaded};
use super::stand_ins::StandIns;
use super::symbols::{Kind, Symbols};
use super::unwind_rules::UnwindTable;
use crate::protocol::{Code, CodeSegment, Layout, Symbol};
use crate::session::{SessionLayout, Unrecognised};
use anyhow::Result;
use lzma_rust2::XzReader;
use object::elf::{PF_W, PF_X};
use object::read::elf::ProgramHeader;
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSymbol};
use std::cell::OnceCell;
use std::io::{ErrorKind, Read};
use std::ops::Range;

pub struct Elf {
    pub file: ElfFile,
    debug_file: Option<ElfFile>,
    functions: OnceCell<Symbols>,
    variables: OnceCell<Symbols>,
    unwind_table: OnceCell<UnwindTable>,
    evaluator: OnceCell<Option<Evaluator>>,
    stand_ins: OnceCell<Option<StandIns>>,
    pub sessions: OnceCell<Option<Result<SessionLayout, Unrecognised>>>,
}

impl Elf {
    pub fn parse(bytes: &'static [u8]) -> Result<Self> {
        let (functions, variables, unwind_table, evaluator, stand_ins, sessions) = Default::default();
        Ok(Self {
            file: ElfFile::parse(bytes)?,
            debug_file: None,
            functions,
            variables,
            unwind_table,
            evaluator,
            stand_ins,
            sessions,
        })
    }

    pub fn layout(&self) -> Layout {
        let with_flag = |flag| loaded(&self.file).filter(move |segment| segment.p_flags(LE).contains(flag));
        let span = |start: u64, size| start..start.saturating_add(size);
        let code = with_flag(PF_X).map(|segment| CodeSegment {
            file_range: span(segment.p_offset(LE), segment.p_filesz(LE)),
            address: segment.p_vaddr(LE),
        });
        let link = self.file.gnu_debuglink().ok().flatten().filter(|(name, _)| name.len() < 256);
        Layout {
            build_id: build_id(&self.file).map(|id| id.iter().map(|byte| format!("{byte:02x}")).collect()),
            debug_link: link.map(|(name, _)| String::from_utf8_lossy(name).into()),
            code: code.collect(),
            writable: with_flag(PF_W).map(|segment| span(segment.p_vaddr(LE), segment.p_memsz(LE))).collect(),
        }
    }

    /// Takes the file only if it was made from this very binary, and has symbols.
    pub fn add_debug_file(&mut self, bytes: &'static [u8]) -> bool {
        let belongs = |debug: &ElfFile| match (build_id(&self.file), self.file.gnu_debuglink()) {
            (Some(id), _) => build_id(debug) == Some(id),
            (None, Ok(Some((_, checksum)))) => crc32fast::hash(bytes) == checksum,
            _ => false,
        };
        self.debug_file =
            ElfFile::parse(bytes).ok().filter(|debug| debug.symbol_table().is_some() && belongs(debug));
        self.debug_file.is_some()
    }

    pub fn code(&self, address: u64) -> Code {
        let (start, rule, extent) = self.unwind_table().look_up(address);
        let functions = self.functions.get_or_init(|| self.symbols(Kind::Function));
        let mut function = functions.holding(address, start.unwrap_or(address));
        function.name = function.name.or_else(|| self.stand_in(address));
        Code { function, rule, extent: functions.narrow(extent, address) }
    }

    fn stand_in(&self, address: u64) -> Option<String> {
        let new = || StandIns::new(&self.file, |name| Some(self.symbol(name)?.start));
        let stand_ins = self.stand_ins.get_or_init(new).as_ref()?;
        stand_ins.name(self.extent(address)?, |function| self.effects(function))
    }

    pub fn variable(&self, address: u64) -> Symbol {
        self.variables.get_or_init(|| self.symbols(Kind::Variable)).holding(address, address)
    }

    /// The addresses of the function or variable of this name.
    pub fn symbol(&self, name: &str) -> Option<Range<u64>> {
        self.symbol_where(|found| found == name.as_bytes())
    }

    pub fn symbol_where(&self, has_name: impl Fn(&[u8]) -> bool) -> Option<Range<u64>> {
        let mut symbols = self.files().flat_map(|file| file.dynamic_symbols().chain(file.symbols()));
        let symbol =
            symbols.find(|symbol| symbol.is_definition() && symbol.name_bytes().is_ok_and(&has_name))?;
        Some(symbol.address()..symbol.address().saturating_add(symbol.size()))
    }

    /// The function, or the detached part of one, that holds an address. It needs no symbol.
    pub fn extent(&self, address: u64) -> Option<Range<u64>> {
        self.unwind_table().extent(address)
    }

    /// What a function does. None if the code is for neither x86-64 nor arm64.
    pub fn effects(&self, function: Range<u64>) -> Option<Vec<Effect>> {
        let evaluator = self.evaluator.get_or_init(|| Evaluator::new(&self.file)).as_ref()?;
        Some(evaluator.effects(self.unwind_table(), function))
    }

    fn unwind_table(&self) -> &UnwindTable {
        self.unwind_table.get_or_init(|| UnwindTable::new(&self.file))
    }

    /// This file and its debug file.
    pub fn files(&self) -> impl Iterator<Item = &ElfFile> {
        [&self.file].into_iter().chain(&self.debug_file)
    }

    fn symbols(&self, kind: Kind) -> Symbols {
        let wanted = kind == Kind::Function && self.debug_file.is_none();
        let embedded = wanted.then(|| self.embedded_debug_file()).flatten();
        Symbols::new(self.files().chain(&embedded), kind)
    }

    /// Fedora and its kin keep the names of local functions in a compressed ELF file.
    fn embedded_debug_file(&self) -> Option<ElfFile> {
        let compressed = self.file.section_by_name(".gnu_debugdata")?.data().ok()?;
        let mut bytes = Vec::new();
        match XzReader::new(compressed, false).read_to_end(&mut bytes) {
            // End as for any other allocation past the limit, so that the recorder says why it skips the binary.
            Err(error) if error.kind() == ErrorKind::OutOfMemory => std::process::abort(),
            outcome => outcome.ok()?,
        };
        ElfFile::parse(&*Box::leak(bytes.into_boxed_slice())).ok()
    }
}

fn build_id(file: &ElfFile) -> Option<&'static [u8]> {
    file.build_id().ok().flatten().filter(|id| (2..=64).contains(&id.len()))
}
