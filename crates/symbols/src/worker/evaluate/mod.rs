//! Runs a function on symbolic arguments, to learn which fields it touches and what it calls.
//!
//! Both ways of every branch are taken, and calls are not entered. The result does not depend on
//! which registers, prologue or order of instructions the compiler chose.

mod arm64;
mod got;
mod machine;
mod value;
mod x86;

pub use machine::Effect;
pub use value::{Base, Value};

use super::image::{ElfFile, Image};
use super::unwind_rules::UnwindTable;
use got::Got;
use machine::{Architecture, Flow, Machine, State};
use object::Object;
use std::collections::HashMap;
use std::ops::Range;

/// An instruction is run for this many of the ways that lead to it. That also ends loops.
const MAX_VISITS: u8 = 6;
const MAX_STEPS: usize = 100_000;

pub struct Evaluator {
    architecture: &'static Architecture,
    image: Image,
    got: Got,
}

impl Evaluator {
    /// None for an architecture that it does not know.
    pub fn new(file: &ElfFile) -> Option<Self> {
        let architecture = match file.architecture() {
            object::Architecture::X86_64 => &x86::X86_64,
            object::Architecture::Aarch64 => &arm64::ARM64,
            _ => return None,
        };
        Some(Self { architecture, image: Image::of(file), got: Got::of(file) })
    }

    pub fn effects(&self, unwind_table: &UnwindTable, function: Range<u64>) -> Vec<Effect> {
        let architecture = self.architecture;
        let (mut effects, mut visits, mut steps) = (Vec::new(), HashMap::new(), 0);
        // A compiler may move the rare parts of a function elsewhere.
        let part_at = |address| {
            if function.contains(&address) { Some(function.clone()) } else { unwind_table.extent(address) }
        };
        let mut pending = vec![(function.start, State::on_entry(architecture))];
        while let Some((mut address, state)) = pending.pop() {
            let Some(part) = part_at(address) else { continue };
            let mut machine = Machine { state, got: &self.got, effects: &mut effects };
            // After a call that never returns, the next function may begin.
            while part.contains(&address) && steps < MAX_STEPS {
                let visits = visits.entry(address).or_insert(0);
                if *visits == MAX_VISITS {
                    break;
                }
                (*visits, steps) = (*visits + 1, steps + 1);
                let code = self.image.bytes_at(address).unwrap_or_default();
                let Some((length, flow)) = (architecture.step)(&mut machine, address, code) else { break };
                address = address.wrapping_add(length);
                let registers = &machine.state.registers;
                let call =
                    |target| Effect::Call { target, arguments: architecture.arguments.map(|n| registers[n]) };
                let has_no_frame = registers[architecture.stack_pointer] == Some(Value::of(Base::Stack));
                let stays =
                    |target: u64| function.contains(&target) || part.contains(&target) || !has_no_frame;
                match flow {
                    Flow::Next => {}
                    Flow::Branch(target) if stays(target) => pending.push((target, machine.state.clone())),
                    Flow::Branch(target) => machine.effects.push(call(Some(Value::constant(target as i64)))),
                    Flow::Call(target) => {
                        machine.effects.push(call(target));
                        machine.state.forget_all_but(architecture.preserved);
                    }
                    Flow::Jump(target) => {
                        match target.and_then(Value::as_constant).map(i64::cast_unsigned) {
                            Some(target) if stays(target) => pending.push((target, machine.state)),
                            _ => machine.effects.push(call(target)),
                        }
                        break;
                    }
                    Flow::Return => {
                        machine.effects.push(Effect::Return(architecture.results.map(|n| registers[n])));
                        break;
                    }
                    Flow::Trap => break,
                }
            }
        }
        effects
    }
}
