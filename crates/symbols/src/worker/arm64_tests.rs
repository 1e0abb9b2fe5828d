//! Walks a stack that an arm64 program copied of itself under emulation.

use super::elf::Elf;
use crate::step::{Registers, StackCopy, Step};
use std::process::Command;

#[test]
#[ignore = "needs aarch64-linux-gnu-gcc and qemu-aarch64"]
fn an_arm64_stack_with_signed_addresses_and_a_signal_frame_unwinds() {
    let directory = tempfile::tempdir().unwrap();
    let program = directory.path().join("program");
    let built = Command::new("aarch64-linux-gnu-gcc")
        .args([
            "-O2",
            "-static",
            "-fomit-frame-pointer",
            "-fno-optimize-sibling-calls",
            "-mbranch-protection=pac-ret",
        ])
        .args([concat!(env!("CARGO_MANIFEST_DIR"), "/src/worker/arm64_tests.c"), "-o"])
        .arg(&program)
        .status();
    assert!(built.unwrap().success());
    let output = Command::new("qemu-aarch64").args(["-cpu", "max"]).arg(&program).output().unwrap().stdout;
    let word = |index: usize| u64::from_le_bytes(output[index * 8..][..8].try_into().unwrap());
    let mut registers =
        Registers { ip: word(0), sp: word(1), fp: Some(word(2)), lr: Some(word(3)), interrupted: true };
    let stack = StackCopy { start: word(1), bytes: &output[32..] };

    let elf = Elf::parse(std::fs::read(program).unwrap().leak()).unwrap();
    let (mut names, mut signed) = (Vec::new(), 0);
    loop {
        let code = elf.code(registers.instruction());
        names.extend(code.function.name.filter(|name| name.starts_with("in_") || name == "_start"));
        let Step::Caller(caller, _) = registers.step(code.rule, &stack).unwrap() else { break };
        signed += usize::from(caller.ip >> 48 != 0);
        registers = Registers { ip: caller.ip & ((1 << 48) - 1), ..caller };
    }
    assert_eq!(names, ["in_leaf", "in_handler", "in_faulting_leaf", "in_sized_frame", "_start"]);
    assert!(signed > 0);
}
