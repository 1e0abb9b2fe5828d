//! Compiles the BPF programs into `objects/`. Needs clang 22, its llvm-strip and libbpf's headers.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::Command;

fn main() -> Result<(), Box<dyn Error>> {
    std::env::set_current_dir(env!("CARGO_MANIFEST_DIR"))?;
    fs::create_dir_all("generated")?;
    for (name, header) in hostprof_bpf::PROGRAMS {
        fs::write(format!("generated/{name}.layout.h"), header())?;
        for architecture in ["x86_64", "aarch64"] {
            let object = format!("objects/{name}.{architecture}.o");
            run(Command::new("clang-22")
                .args([
                    "-target",
                    "bpfel",
                    "-std=gnu23",
                    "-mcpu=v3",
                    "-O2",
                    "-g",
                    "-fdebug-compilation-dir=.",
                ])
                .args(["-Wall", "-Wextra", "-Wno-unused-parameter", "-Werror", "-Igenerated"])
                .arg(format!("-DTARGET_{architecture}"))
                .args(["-c", &format!("src/{name}.bpf.c"), "-o", &object]))?;
            run(Command::new("llvm-strip-22").args(["--strip-debug", &object]))?;
        }
    }
    Ok(fs::write("objects/sources.digest", hostprof_bpf::source_digest(Path::new("src"))?)?)
}

fn run(command: &mut Command) -> Result<(), String> {
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        outcome => {
            Err(format!("{command:?}: {outcome:?}; it needs the packages clang-22, llvm-22 and libbpf-dev"))
        }
    }
}
