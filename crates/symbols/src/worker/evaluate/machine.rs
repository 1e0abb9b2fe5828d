//! The state along one way through a function, which the instructions of either architecture change.

use super::got::Got;
use super::value::{Base, Value};

/// Something that a function does on some way through it. None stands for an unknown value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Load {
        address: Value,
        bytes: u8,
    },
    Store {
        address: Value,
        value: Option<Value>,
        bytes: u8,
    },
    Compare {
        value: Value,
        with: i64,
    },
    /// Tail calls too.
    Call {
        target: Option<Value>,
        arguments: [Option<Value>; 4],
    },
    Return([Option<Value>; 2]),
}

/// What follows an instruction.
pub enum Flow {
    Next,
    /// To this address, or to the next instruction.
    Branch(u64),
    Jump(Option<Value>),
    Call(Option<Value>),
    Return,
    Trap,
}

/// Runs the instruction at the start of the bytes, and returns its length. None if it is invalid.
type Step = fn(&mut Machine, u64, &[u8]) -> Option<(u64, Flow)>;

/// An instruction set with its calling convention. Registers go by their numbers in the encoding.
pub struct Architecture {
    pub step: Step,
    pub arguments: [usize; 4],
    pub results: [usize; 2],
    pub stack_pointer: usize,
    /// A bit for each register that a call leaves alone.
    pub preserved: u32,
}

/// Enough for the arguments that unoptimised code keeps on the stack.
const MAX_STACK_SLOTS: usize = 32;

#[derive(Clone, PartialEq)]
pub struct State {
    /// None where the value is unknown.
    pub registers: [Option<Value>; 32],
    stack: Vec<(i64, Value)>,
}

impl State {
    pub fn on_entry(architecture: &Architecture) -> Self {
        let mut registers = [None; _];
        for (register, number) in architecture.arguments.into_iter().zip(0..) {
            registers[register] = Some(Value::of(Base::Argument(number)));
        }
        registers[architecture.stack_pointer] = Some(Value::of(Base::Stack));
        Self { registers, stack: Vec::new() }
    }

    pub fn forget_all_but(&mut self, kept: u32) {
        (0..32).filter(|number| kept >> number & 1 == 0).for_each(|number| self.registers[number] = None);
    }
}

pub struct Machine<'a> {
    pub state: State,
    pub got: &'a Got,
    pub effects: &'a mut Vec<Effect>,
}

impl Machine<'_> {
    pub fn load(&mut self, address: Option<Value>, bytes: u8) -> Option<Value> {
        let address = address?;
        let value = match address.parts() {
            (Base::Stack, &[offset]) => {
                self.state.stack.iter().find(|slot| slot.0 == offset).map(|slot| slot.1)
            }
            (Base::Zero, &[slot]) if let Some(target) = self.got.target(slot as u64) => {
                Some(Value::constant(target as i64))
            }
            _ => {
                self.effects.push(Effect::Load { address, bytes });
                address.loaded()
            }
        };
        value.filter(|_| matches!(bytes, 4 | 8))
    }

    pub fn store(&mut self, address: Option<Value>, value: Option<Value>, bytes: u8) {
        let Some(address) = address else { return };
        let (Base::Stack, &[offset]) = address.parts() else {
            return self.effects.push(Effect::Store { address, value, bytes });
        };
        let stack = &mut self.state.stack;
        let is_apart = |start: i64| !(-3..i64::from(bytes)).contains(&start.wrapping_sub(offset));
        stack.retain(|(start, _)| is_apart(*start));
        stack.extend(
            value.filter(|_| bytes >= 4 && stack.len() < MAX_STACK_SLOTS).map(|value| (offset, value)),
        );
    }

    pub fn compare(&mut self, value: Option<Value>, with: Option<Value>) {
        if let (Some(value), Some(with)) = (value, with.and_then(Value::as_constant)) {
            self.effects.push(Effect::Compare { value, with });
        }
    }
}
