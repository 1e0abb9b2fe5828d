//! The arm64 instructions that move addresses about. Any other makes what it may write unknown.

use super::machine::{Architecture, Flow, Machine};
use super::value::{Base, Value, negated, sum};
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Opcode, Operand, SIMDSizeCode, SizeCode};

/// The stack pointer or the zero register, depending on the instruction.
const SP_OR_ZERO: u16 = 31;
const TPIDR_EL0: u16 = 0x5e82;

pub const ARM64: Architecture = Architecture {
    step,
    arguments: [0, 1, 2, 3],
    results: [0, 1],
    stack_pointer: SP_OR_ZERO as usize,
    preserved: 0b1011_1111_1111_1000 << 16,
};

fn step(machine: &mut Machine, address: u64, code: &[u8]) -> Option<(u64, Flow)> {
    let instruction = InstDecoder::default().decode(&mut U8Reader::new(code)).ok()?;
    Some((4, Step { machine, address }.run(instruction.opcode, instruction.operands)))
}

struct Step<'a, 'b> {
    machine: &'a mut Machine<'b>,
    address: u64,
}

impl Step<'_, '_> {
    fn run(&mut self, opcode: Opcode, operands: [Operand; 4]) -> Flow {
        use Opcode::*;
        let [first, second, third, _] = operands;
        let constant = |operand| self.read(operand).and_then(Value::as_constant);
        let result = match (opcode, second) {
            (B | BR | BRAA | BRAAZ | BRAB | BRABZ, _) => return Flow::Jump(self.read(first)),
            (BL | BLR | BLRAA | BLRAAZ | BLRAB | BLRABZ, _) => return Flow::Call(self.read(first)),
            (RET | RETAA | RETAB, _) => return Flow::Return,
            (BRK | UDF | HLT, _) => return Flow::Trap,
            (Bcc(_) | BCcc(_), _) => return branch(constant(first)),
            (CBZ | CBNZ, _) => return branch(constant(second)),
            (TBZ | TBNZ, _) => return branch(constant(third)),
            (CCMP | CCMN, _) => return Flow::Next,
            (MRS, Operand::SystemReg(TPIDR_EL0)) => Some(Value::of(Base::ThreadPointer)),
            (ADR | MOVZ, _) => self.read(second),
            (ADRP, _) => constant(second).map(|address| Value::constant(address & !0xfff)),
            (MOVN, _) => constant(second).map(|number| Value::constant(!number)),
            (MOVK, Operand::ImmShift(bits, shift)) => constant(first)
                .map(|old| Value::constant(old & !(0xffff << shift) | i64::from(bits) << shift)),
            // This is how mov is encoded.
            (ORR, Operand::Register(_, SP_OR_ZERO)) => self.read(third),
            (ADD | ADDS, _) => sum(self.read(second), self.read(third)),
            (SUB, _) => sum(self.read(second), negated(self.read(third))),
            (SUBS, _) => {
                self.machine.compare(self.read(second), self.read(third));
                sum(self.read(second), negated(self.read(third)))
            }
            _ => {
                self.run_memory_access(opcode, operands);
                return Flow::Next;
            }
        };
        self.write(first, result);
        Flow::Next
    }

    fn run_memory_access(&mut self, opcode: Opcode, operands: [Operand; 4]) {
        use Opcode::*;
        let Some(count) = operands.iter().position(is_memory) else { return self.write(operands[0], None) };
        let (registers, start) = (&operands[..count], self.memory_address(operands[count]));
        let bytes = match opcode {
            LDRB | LDURB | STRB | STURB | STLRB => 1,
            LDRH | LDURH | STRH | STURH | STLRH => 2,
            LDRSW | LDURSW | LDPSW => 4,
            _ => width(operands[0]),
        };
        for (&register, index) in registers.iter().zip(0..) {
            let address = start.map(|start| start.plus(index * i64::from(bytes)));
            match opcode {
                LDR | LDUR | LDP | LDAR | LDAPR | LDRB | LDURB | LDRH | LDURH | LDRSW | LDURSW | LDPSW => {
                    let value = self.machine.load(address, bytes);
                    self.write(register, value);
                }
                STR | STUR | STP | STLR | STRB | STURB | STLRB | STRH | STURH | STLRH => {
                    self.machine.store(address, self.read(register), bytes);
                }
                _ => self.write(register, None),
            }
        }
    }

    /// Also moves the base register, where the instruction does.
    fn memory_address(&mut self, operand: Operand) -> Option<Value> {
        let register = |number: u16| self.machine.state.registers[usize::from(number)];
        let moved = |number, offset: i32| register(number).map(|base| base.plus(offset.into()));
        let (base, address, afterwards) = match operand {
            Operand::RegPreIndex(base, offset, false) => return moved(base, offset),
            Operand::RegRegOffset(base, index, SizeCode::X, _, 0) => {
                return sum(register(base), register(index));
            }
            Operand::RegPreIndex(base, offset, true) => (base, moved(base, offset), moved(base, offset)),
            Operand::RegPostIndex(base, offset) => (base, register(base), moved(base, offset)),
            Operand::RegPostIndexReg(base, _) => (base, register(base), None),
            _ => return None,
        };
        self.machine.state.registers[usize::from(base)] = afterwards;
        address
    }

    fn read(&self, operand: Operand) -> Option<Value> {
        Some(Value::constant(match operand {
            Operand::Register(_, SP_OR_ZERO) | Operand::RegShift(_, 0, _, SP_OR_ZERO) => 0,
            Operand::Register(_, number)
            | Operand::RegisterOrSP(_, number)
            | Operand::RegShift(_, 0, _, number) => {
                return self.machine.state.registers[usize::from(number)];
            }
            Operand::PCOffset(distance) => self.address.cast_signed().wrapping_add(distance),
            Operand::Immediate(number) => number.into(),
            Operand::Imm16(number) => number.into(),
            Operand::Imm64(number) => number.cast_signed(),
            Operand::ImmShift(number, shift) => i64::from(number) << shift,
            _ => return None,
        }))
    }

    fn write(&mut self, operand: Operand, value: Option<Value>) {
        let registers = &mut self.machine.state.registers;
        match operand {
            Operand::Register(_, SP_OR_ZERO) => {}
            Operand::Register(_, number) | Operand::RegisterOrSP(_, number) => {
                registers[usize::from(number)] = value
            }
            Operand::RegisterPair(_, first) => registers[usize::from(first & !1)..][..2].fill(None),
            _ => {}
        }
    }
}

fn branch(target: Option<i64>) -> Flow {
    target.map_or(Flow::Trap, |target| Flow::Branch(target.cast_unsigned()))
}

fn is_memory(operand: &Operand) -> bool {
    use Operand::*;
    matches!(operand, RegPreIndex(..) | RegPostIndex(..) | RegPostIndexReg(..) | RegRegOffset(..))
}

fn width(register: Operand) -> u8 {
    match register {
        Operand::Register(SizeCode::W, _) | Operand::SIMDRegister(SIMDSizeCode::S, _) => 4,
        Operand::Register(SizeCode::X, _) | Operand::SIMDRegister(SIMDSizeCode::D, _) => 8,
        _ => 16,
    }
}
