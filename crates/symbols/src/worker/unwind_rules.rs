//! Reduces the call frame information in `.eh_frame` to one [`Rule`] for an address.

use super::image::{ElfFile, Image};
use crate::step::{Base, Cfa, Place, Rule, Saved};
use gimli::{AArch64, BaseAddresses, CfaRule, CieOrFde, EhFrame, EhFrameHdr, EhFrameOffset, EndianSlice};
use gimli::{EvaluationResult, Location, ParsedEhFrameHdr, Register, RegisterRule, UnwindContext};
use gimli::{UnwindExpression, UnwindSection, Value, Vendor, X86_64};
use object::elf::PT_GNU_EH_FRAME;
use object::read::elf::ProgramHeader;
use object::{Architecture, LittleEndian as LE, Object, ObjectSection};
use std::cell::Cell;
use std::ops::Range;

type Bytes = EndianSlice<'static, gimli::LittleEndian>;
type Fde = gimli::FrameDescriptionEntry<Bytes>;

/// Code this close after the entry point is `_start`, even if no unwind information says so.
const START_BYTES: u64 = 64;

struct Machine {
    sp: Register,
    fp: Register,
    has_link_register: bool,
    vendor: Vendor,
    /// The code to which a signal handler returns: the call of `rt_sigreturn`.
    signal_return: &'static [u8],
    /// Where the kernel's `rt_sigframe` has the registers.
    signal_frame: Rule,
}

const X86: Machine = Machine {
    sp: X86_64::RSP,
    fp: X86_64::RBP,
    has_link_register: false,
    vendor: Vendor::Default,
    signal_return: &[0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05],
    signal_frame: Rule::Signal { ip: 168, sp: 160, fp: 120, lr: None },
};

const ARM: Machine = Machine {
    sp: AArch64::SP,
    fp: AArch64::X29,
    has_link_register: true,
    vendor: Vendor::AArch64,
    signal_return: &[0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4],
    signal_frame: Rule::Signal { ip: 568, sp: 560, fp: 544, lr: Some(552) },
};

enum Index {
    Linked(ParsedEhFrameHdr<Bytes>),
    /// Start addresses in order, for a binary linked without `.eh_frame_hdr`.
    Built(Vec<(u64, EhFrameOffset)>),
}

pub struct UnwindTable {
    machine: &'static Machine,
    image: Image,
    entry: u64,
    bases: BaseAddresses,
    section: EhFrame<Bytes>,
    index: Index,
}

impl UnwindTable {
    pub fn new(file: &ElfFile) -> Self {
        let machine = if file.architecture() == Architecture::Aarch64 { &ARM } else { &X86 };
        let image = Image::of(file);
        let segment = file.elf_program_headers().iter().find(|segment| segment.p_type(LE) == PT_GNU_EH_FRAME);
        let bases =
            BaseAddresses::default().set_eh_frame_hdr(segment.map_or(0, |segment| segment.p_vaddr(LE)));
        let header = segment
            .and_then(|segment| segment.data(LE, file.data()).ok())
            .and_then(|bytes| EhFrameHdr::new(bytes, gimli::LittleEndian).parse(&bases, 8).ok())
            .filter(|header| header.table().is_some());
        let (address, bytes) = match (&header, file.section_by_name(".eh_frame")) {
            (Some(header), _) => {
                (header.eh_frame_ptr().pointer(), image.bytes_at(header.eh_frame_ptr().pointer()))
            }
            (None, Some(section)) => (section.address(), section.data().ok()),
            (None, None) => (0, None),
        };
        let bases = bases.set_eh_frame(address);
        let mut section = EhFrame::new(bytes.unwrap_or_default(), gimli::LittleEndian);
        section.set_vendor(machine.vendor);
        let index = header.map_or_else(|| Index::Built(build_index(&section, &bases)), Index::Linked);
        Self { machine, image, entry: file.entry(), bases, section, index }
    }

    /// Where the function that holds an address starts, if that is known, how to leave it, and for which
    /// addresses around it that holds too.
    pub fn look_up(&self, address: u64) -> (Option<u64>, Rule, Range<u64>) {
        let alone = address..address.saturating_add(1);
        // A return address is looked up less one. Not every C library describes this code.
        let signal_return = [address, address.wrapping_add(1)].into_iter().find(|start| {
            self.image.bytes_at(*start).is_some_and(|code| code.starts_with(self.machine.signal_return))
        });
        if signal_return.is_some() {
            return (signal_return, self.machine.signal_frame, alone);
        }
        match self.fde(address) {
            Some(fde) => {
                let (rule, extent) = self.rule(&fde, address).unwrap_or((Rule::Unsupported, None));
                (
                    Some(fde.initial_address()),
                    rule,
                    extent.filter(|it| !self.returns_from_signal(it)).unwrap_or(alone),
                )
            }
            None if self.entry != 0 && address.wrapping_sub(self.entry) < START_BYTES => {
                (None, Rule::Root, alone)
            }
            None => (None, Rule::FramePointer, alone),
        }
    }

    fn returns_from_signal(&self, extent: &Range<u64>) -> bool {
        let (code, wanted) =
            (self.image.bytes_at(extent.start).unwrap_or_default(), self.machine.signal_return);
        let length = (extent.end.saturating_sub(extent.start) as usize).saturating_add(wanted.len());
        memchr::memmem::find(&code[..length.min(code.len())], wanted).is_some()
    }

    pub fn extent(&self, address: u64) -> Option<Range<u64>> {
        self.fde(address).map(|fde| fde.initial_address()..fde.end_address())
    }

    fn fde(&self, address: u64) -> Option<Fde> {
        let fde = match &self.index {
            Index::Linked(header) => {
                header.table()?.fde_for_address(&self.section, &self.bases, address, EhFrame::cie_from_offset)
            }
            Index::Built(starts) => {
                let (_, offset) =
                    starts[starts.partition_point(|(start, _)| *start <= address).checked_sub(1)?];
                self.section.fde_from_offset(&self.bases, offset, EhFrame::cie_from_offset)
            }
        };
        fde.ok().filter(|fde| fde.contains(address))
    }

    /// With its row's addresses, unless it has an expression, which may depend on the address.
    fn rule(&self, fde: &Fde, address: u64) -> Option<(Rule, Option<Range<u64>>)> {
        let mut context = UnwindContext::new();
        let row = fde.unwind_info_for_address(&self.section, &self.bases, &mut context, address).ok()?;
        let extent = Cell::new(Some(row.start_address()..row.end_address()));
        let evaluate = |expression: &UnwindExpression<usize>| {
            extent.set(None);
            self.evaluate(fde, expression, address)
        };
        let saved = |rule| match rule {
            None | Some(RegisterRule::SameValue) => Saved::Unchanged,
            Some(RegisterRule::Offset(offset)) => {
                i32::try_from(offset).map_or(Saved::Lost, |offset| Saved::At(Place(Base::Cfa, offset)))
            }
            Some(RegisterRule::Expression(expression)) => match evaluate(&expression) {
                Some(Cfa::Is(place)) => Saved::At(place),
                _ => Saved::Lost,
            },
            _ => Saved::Lost,
        };
        let return_address = match row.register(fde.cie().return_address_register()) {
            Some(RegisterRule::Undefined) => return Some((Rule::Root, None)),
            None if !self.machine.has_link_register => return None,
            rule => saved(rule),
        };
        let cfa = match row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => {
                Cfa::Is(Place(self.base(*register)?, (*offset).try_into().ok()?))
            }
            CfaRule::Expression(expression) => evaluate(expression)?,
        };
        Some((Rule::Call { cfa, return_address, fp: saved(row.register(self.machine.fp)) }, extent.take()))
    }

    fn base(&self, register: Register) -> Option<Base> {
        [(self.machine.sp, Base::Sp), (self.machine.fp, Base::Fp)]
            .into_iter()
            .find_map(|(known, base)| (known == register).then_some(base))
    }

    /// Compilers' expressions add a constant to a register, and load from there at most once. So
    /// run one on made-up values that lie far apart, and see which of them the result is near.
    fn evaluate(&self, fde: &Fde, expression: &UnwindExpression<usize>, address: u64) -> Option<Cfa> {
        const LOADED: u64 = 3 << 56;
        let made_up = |base| if base == Base::Sp { 1_u64 << 56 } else { 2 << 56 };
        let distance = |value: u64, from: u64| i32::try_from(value.wrapping_sub(from) as i64).ok();
        let place = |value| {
            [Base::Sp, Base::Fp]
                .into_iter()
                .find_map(|base| Some(Place(base, distance(value, made_up(base))?)))
        };
        let mut evaluation = expression.get(&self.section).ok()?.evaluation(fde.cie().encoding());
        evaluation.set_max_iterations(100);
        let mut loaded_from = None;
        let mut state = evaluation.evaluate();
        loop {
            state = match state.ok()? {
                EvaluationResult::Complete => break,
                EvaluationResult::RequiresRegister { register, .. } => {
                    // In a PLT, the rule depends on the instruction pointer.
                    let is_ip = !self.machine.has_link_register && register == X86_64::RA;
                    let value = if is_ip { address } else { made_up(self.base(register)?) };
                    evaluation.resume_with_register(Value::Generic(value))
                }
                EvaluationResult::RequiresMemory { address, size: 8, .. } if loaded_from.is_none() => {
                    loaded_from = Some(place(address)?);
                    evaluation.resume_with_memory(Value::Generic(LOADED))
                }
                _ => return None,
            };
        }
        let Location::Address { address: result } = evaluation.as_result().first()?.location else {
            return None;
        };
        Some(match loaded_from {
            Some(place) => Cfa::StoredAt(place, distance(result, LOADED)?),
            None => Cfa::Is(place(result)?),
        })
    }
}

fn build_index(section: &EhFrame<Bytes>, bases: &BaseAddresses) -> Vec<(u64, EhFrameOffset)> {
    let mut starts = Vec::new();
    let mut entries = section.entries(bases);
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(partial) = entry
            && let Ok(fde) = partial.parse(EhFrame::cie_from_offset)
        {
            starts.push((fde.initial_address(), EhFrameOffset(fde.offset())));
        }
    }
    starts.sort_unstable_by_key(|(start, _)| *start);
    starts
}
