//! One step from a frame to its caller, by a rule that no longer depends on the architecture.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Base {
    Sp,
    Fp,
    /// The canonical frame address: the caller's stack pointer.
    Cfa,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place(pub Base, pub i32);

/// Where the caller's value of a register is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Saved {
    Unchanged,
    At(Place),
    Lost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cfa {
    Is(Place),
    /// What is stored there, plus a constant. Functions that realign the stack need this.
    StoredAt(Place, i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rule {
    /// The first function of a thread.
    Root,
    /// An unchanged return address is still in the link register.
    Call { cfa: Cfa, return_address: Saved, fp: Saved },
    /// The kernel saved the interrupted registers at these distances from the stack pointer.
    Signal { ip: u16, sp: u16, fp: u16, lr: Option<u16> },
    /// No unwind information covers the address, so the caller is found by the frame pointer, if at all.
    FramePointer,
    /// The way to the caller needs a register that is not sampled.
    Unsupported,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Registers {
    pub ip: u64,
    pub sp: u64,
    pub fp: Option<u64>,
    pub lr: Option<u64>,
    /// `ip` is the next instruction to run, not a return address.
    pub interrupted: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    /// With the offset in the copy from which the caller's `ip` was read.
    Caller(Registers, Option<u32>),
    Root,
}

/// The bytes of a stack from `start` up.
pub struct StackCopy<'a> {
    pub start: u64,
    pub bytes: &'a [u8],
}

impl StackCopy<'_> {
    fn read(&self, address: u64) -> Option<u64> {
        let offset = usize::try_from(address.checked_sub(self.start)?).ok()?;
        Some(u64::from_le_bytes(*self.bytes.get(offset..)?.first_chunk()?))
    }

    fn offset(&self, address: u64) -> Option<u32> {
        address.checked_sub(self.start)?.try_into().ok()
    }
}

impl Registers {
    /// An address inside the instruction that this frame is at. A return address can lie in the
    /// next function, when the call was the last instruction.
    pub fn instruction(&self) -> u64 {
        self.ip.wrapping_sub(u64::from(!self.interrupted))
    }

    /// None if the caller cannot be found.
    pub fn step(&self, rule: Rule, stack: &StackCopy) -> Option<Step> {
        match rule {
            Rule::Root => Some(Step::Root),
            Rule::Unsupported => None,
            Rule::Call { cfa, return_address, fp } => match self.leave(cfa, return_address, fp, stack)? {
                // Coroutine libraries mark the root of a stack in this way.
                Step::Caller(Registers { ip: 0, .. }, Some(_)) => Some(Step::Root),
                step => Some(step),
            },
            Rule::FramePointer => {
                let saved = |offset| Saved::At(Place(Base::Fp, offset));
                self.leave(Cfa::Is(Place(Base::Fp, 16)), saved(8), saved(0), stack)
            }
            Rule::Signal { ip, sp, fp, lr } => {
                let address = |offset: u16| self.sp.wrapping_add(offset.into());
                let read = |offset| stack.read(address(offset));
                let (fp, lr) = (read(fp), lr.and_then(read));
                let caller = Registers { ip: read(ip)?, sp: read(sp)?, fp, lr, interrupted: true };
                Some(Step::Caller(caller, stack.offset(address(ip))))
            }
        }
    }

    fn leave(&self, cfa: Cfa, return_address: Saved, fp: Saved, stack: &StackCopy) -> Option<Step> {
        let sp = match cfa {
            Cfa::Is(place) => self.address(place, None)?,
            Cfa::StoredAt(place, plus) => {
                stack.read(self.address(place, None)?)?.checked_add_signed(plus.into())?
            }
        };
        let (ip, slot) = match return_address {
            Saved::Unchanged if sp >= self.sp => (self.lr?, None),
            Saved::At(place) if sp > self.sp => {
                let address = self.address(place, Some(sp))?;
                (stack.read(address)?, stack.offset(address))
            }
            _ => return None,
        };
        let fp = match fp {
            Saved::Unchanged => self.fp,
            Saved::At(place) => match self.address(place, Some(sp)) {
                // Compilers leave the rule in force after an epilogue has popped the register.
                Some(address) if address < self.sp => self.fp,
                address => address.and_then(|address| stack.read(address)),
            },
            Saved::Lost => None,
        };
        Some(Step::Caller(Registers { ip, sp, fp, lr: None, interrupted: false }, slot))
    }

    fn address(&self, Place(base, offset): Place, cfa: Option<u64>) -> Option<u64> {
        let base = match base {
            Base::Sp => self.sp,
            Base::Fp => self.fp?,
            Base::Cfa => cfa?,
        };
        base.checked_add_signed(offset.into())
    }
}
