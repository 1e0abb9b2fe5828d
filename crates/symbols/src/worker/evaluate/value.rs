//! What a register holds, in terms of what the function was given.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    /// Constants, and addresses in the ELF file.
    Zero,
    /// Counted from 0.
    Argument(u8),
    ThreadPointer,
    /// The stack pointer on entry.
    Stack,
}

const MAX_OFFSETS: usize = 4;

/// A base plus the first offset. For each further offset, what memory holds there, plus that offset.
/// So `argument->a->b` is `(Argument(0), [a, b, 0])`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    base: Base,
    offsets: [i64; MAX_OFFSETS],
    loads: u8,
}

impl Value {
    pub fn of(base: Base) -> Self {
        Self { base, offsets: [0; _], loads: 0 }
    }

    pub fn constant(number: i64) -> Self {
        Self::of(Base::Zero).plus(number)
    }

    pub fn parts(&self) -> (Base, &[i64]) {
        (self.base, &self.offsets[..=usize::from(self.loads)])
    }

    pub fn as_constant(self) -> Option<i64> {
        (self.base == Base::Zero && self.loads == 0).then_some(self.offsets[0])
    }

    pub fn plus(mut self, offset: i64) -> Self {
        let last = &mut self.offsets[usize::from(self.loads)];
        *last = last.wrapping_add(offset);
        self
    }

    /// What memory holds at this address.
    pub fn loaded(self) -> Option<Self> {
        (usize::from(self.loads) + 1 < MAX_OFFSETS).then_some(Self { loads: self.loads + 1, ..self })
    }

    /// The address from which this very value was loaded.
    pub fn source(self) -> Option<Self> {
        let loads = self.loads.checked_sub(1)?;
        (self.offsets[usize::from(self.loads)] == 0).then_some(Self { loads, ..self })
    }
}

/// Known only if one of the two is a constant.
pub fn sum(a: Option<Value>, b: Option<Value>) -> Option<Value> {
    let (a, b) = (a?, b?);
    b.as_constant().map(|b| a.plus(b)).or_else(|| Some(b.plus(a.as_constant()?)))
}

pub fn negated(value: Option<Value>) -> Option<Value> {
    Some(Value::constant(value?.as_constant()?.wrapping_neg()))
}
