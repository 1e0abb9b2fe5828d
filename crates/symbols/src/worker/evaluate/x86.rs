//! The x86-64 instructions that move addresses about. Any other makes what it writes unknown.

use super::machine::{Architecture, Flow, Machine, State};
use super::value::{Base, Value, negated, sum};
use yaxpeax_arch::LengthedInstruction;
use yaxpeax_x86::long_mode::behavior::AccessVisitor;
use yaxpeax_x86::long_mode::{InstDecoder, Instruction, Opcode, Operand, RegSpec, Segment, register_class};

const RSP: usize = 4;
const RBP: usize = 5;

pub const X86_64: Architecture = Architecture {
    step,
    arguments: [7, 6, 2, 1],
    results: [0, 2],
    stack_pointer: RSP,
    preserved: 0b1111_0000_0011_1000,
};

fn step(machine: &mut Machine, address: u64, code: &[u8]) -> Option<(u64, Flow)> {
    let instruction = InstDecoder::default().decode_slice(code).ok()?;
    let length = instruction.len().to_const();
    Some((length, Step { machine, instruction, next: address.wrapping_add(length) }.run()))
}

struct Step<'a, 'b> {
    machine: &'a mut Machine<'b>,
    instruction: Instruction,
    next: u64,
}

impl Step<'_, '_> {
    fn run(&mut self) -> Flow {
        let result = match self.instruction.opcode() {
            Opcode::MOV | Opcode::MOVSXD | Opcode::MOVZX | Opcode::MOVSX => self.read(1),
            Opcode::LEA => self.address(1),
            Opcode::ADD => sum(self.read(0), self.read(1)),
            Opcode::SUB => sum(self.read(0), negated(self.read(1))),
            Opcode::INC => self.read(0).map(|value| value.plus(1)),
            Opcode::DEC => self.read(0).map(|value| value.plus(-1)),
            Opcode::XOR if self.instruction.operand(0) == self.instruction.operand(1) => {
                Some(Value::constant(0))
            }
            Opcode::POP => self.pop(),
            Opcode::CALL => return Flow::Call(self.target()),
            Opcode::JMP => return Flow::Jump(self.target()),
            Opcode::RETURN => return Flow::Return,
            Opcode::UD2 | Opcode::HLT | Opcode::INT => return Flow::Trap,
            opcode if opcode.is_jcc() => {
                return self
                    .target()
                    .and_then(Value::as_constant)
                    .map_or(Flow::Trap, |to| Flow::Branch(to as u64));
            }
            opcode => {
                self.run_without_result(opcode);
                return Flow::Next;
            }
        };
        self.write(result);
        Flow::Next
    }

    fn run_without_result(&mut self, opcode: Opcode) {
        match opcode {
            Opcode::NOP | Opcode::ENDBR64 => {}
            Opcode::CMP => {
                let (value, with) = (self.read(0), self.read(1));
                self.machine.compare(value, with);
            }
            Opcode::PUSH => {
                let (value, top) = (self.read(0), self.machine.state.registers[RSP].map(|top| top.plus(-8)));
                self.machine.state.registers[RSP] = top;
                self.machine.store(top, value, 8);
            }
            Opcode::LEAVE => {
                self.machine.state.registers[RSP] = self.machine.state.registers[RBP];
                self.machine.state.registers[RBP] = self.pop();
            }
            _ => {
                let memory = (0..self.instruction.operand_count()).find_map(|index| self.address(index));
                let mut unknown = Unknown { state: &mut self.machine.state, writes_memory: false };
                if self.instruction.behavior().visit_accesses(&mut unknown).is_err() {
                    unknown.state.forget_all_but(1 << RSP);
                }
                if unknown.writes_memory {
                    self.machine.store(memory, None, self.memory_bytes());
                }
            }
        }
    }

    fn pop(&mut self) -> Option<Value> {
        let top = self.machine.state.registers[RSP];
        self.machine.state.registers[RSP] = top.map(|top| top.plus(8));
        self.machine.load(top, 8)
    }

    fn target(&mut self) -> Option<Value> {
        match immediate(&self.instruction.operand(0)) {
            Some(distance) => Some(Value::constant(self.next as i64).plus(distance)),
            None => self.read(0),
        }
    }

    fn memory_bytes(&self) -> u8 {
        self.instruction.mem_size().and_then(|size| size.bytes_size()).unwrap_or(u8::MAX)
    }

    fn register(&self, register: RegSpec) -> Option<Value> {
        match register.class() {
            register_class::RIP => Some(Value::constant(self.next as i64)),
            register_class::Q | register_class::D => {
                self.machine.state.registers[usize::from(register.num())]
            }
            _ => None,
        }
    }

    fn address(&self, index: u8) -> Option<Value> {
        let (base, displacement) = match self.instruction.operand(index) {
            Operand::AbsoluteU32 { addr } => (Some(Value::constant(0)), addr.cast_signed()),
            Operand::MemDeref { base } => (self.register(base), 0),
            Operand::Disp { base, disp } => (self.register(base), disp),
            Operand::MemBaseIndexScale { base, index, scale: 1 } => {
                (sum(self.register(base), self.register(index)), 0)
            }
            _ => return None,
        };
        let address = base.map(|base| base.plus(displacement.into()));
        match self.instruction.segment_override_for_op(index) {
            Some(Segment::FS) => sum(Some(Value::of(Base::ThreadPointer)), address),
            _ => address,
        }
    }

    fn read(&mut self, index: u8) -> Option<Value> {
        match self.instruction.operand(index) {
            Operand::Register { reg } => self.register(reg),
            operand if operand.is_memory() => match self.address(index)? {
                // The word at the thread pointer points to itself.
                address if address == Value::of(Base::ThreadPointer) => Some(address),
                address => self.machine.load(Some(address), self.memory_bytes()),
            },
            operand => immediate(&operand).map(Value::constant),
        }
    }

    fn write(&mut self, value: Option<Value>) {
        match self.instruction.operand(0) {
            Operand::Register { reg } => set(&mut self.machine.state, reg, value),
            _ => self.machine.store(self.address(0), value, self.memory_bytes()),
        }
    }
}

fn set(state: &mut State, register: RegSpec, value: Option<Value>) {
    let number = usize::from(register.num());
    match register.class() {
        register_class::Q | register_class::D => state.registers[number] = value,
        register_class::W | register_class::RB => state.registers[number] = None,
        // The second bytes, such as ah, are numbered from 4.
        register_class::B => state.registers[number % 4] = None,
        _ => {}
    }
}

fn immediate(operand: &Operand) -> Option<i64> {
    Some(match *operand {
        Operand::ImmediateI8 { imm } => imm.into(),
        Operand::ImmediateU8 { imm } => imm.into(),
        Operand::ImmediateI16 { imm } => imm.into(),
        Operand::ImmediateU16 { imm } => imm.into(),
        Operand::ImmediateI32 { imm } => imm.into(),
        Operand::ImmediateU32 { imm } => imm.into(),
        Operand::ImmediateI64 { imm } => imm,
        Operand::ImmediateU64 { imm } => imm.cast_signed(),
        _ => return None,
    })
}

/// Forgets what an instruction writes.
struct Unknown<'a> {
    state: &'a mut State,
    writes_memory: bool,
}

impl AccessVisitor for Unknown<'_> {
    fn register_read(&mut self, _: RegSpec) {}

    fn register_write(&mut self, register: RegSpec) {
        set(self.state, register, None);
    }

    fn memory_read(&mut self, _: Option<u64>, _: u32) {}

    fn memory_write(&mut self, _: Option<u64>, _: u32) {
        self.writes_memory = true;
    }
}
