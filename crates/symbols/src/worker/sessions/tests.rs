//! Made-up servers, built in many ways, against the offsets that they print themselves.

use super::*;
use crate::session::{Path, Root, Unrecognised};
use std::process::Command;

struct Built {
    bytes: Vec<u8>,
    printed: String,
}

fn build(compiler: &str, flags: &str) -> Built {
    let directory = tempfile::tempdir().unwrap();
    let program = directory.path().join("server");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/src/worker/sessions/tests.c");
    let mut compile = Command::new(compiler);
    compile.args(["-rdynamic", "-s", source, "-o"]).arg(&program).args(flags.split_whitespace());
    assert!(compile.status().unwrap().success(), "{compile:?}");
    let output = match compiler.starts_with("aarch64") && !cfg!(target_arch = "aarch64") {
        true => Command::new("qemu-aarch64").args(["-L", "/usr/aarch64-linux-gnu"]).arg(&program).output(),
        false => Command::new(&program).output(),
    };
    Built {
        bytes: std::fs::read(program).unwrap(),
        printed: String::from_utf8(output.unwrap().stdout).unwrap(),
    }
}

fn parse(built: &Built) -> Elf {
    Elf::parse(built.bytes.clone().leak()).unwrap()
}

fn assert_found(compiler: &str, flags: &[&str]) {
    for server in ["MARIADB", "POSTGRES", "REDIS"] {
        for flags in flags {
            let built = build(compiler, &format!("-D{server} {flags}"));
            let elf = parse(&built);
            let context = format!("{server}, {compiler} {flags}");
            let layout = layout(&elf).unwrap().expect(&context);
            let line = |path: &Path| format!("{:?}\n", path.offsets);
            let state = layout.running_state.map(|(path, value)| format!("{:?} {value}\n", path.offsets));
            let [count, last, socket] =
                [layout.change_count, layout.last_text, layout.socket].map(|path| path.as_ref().map(line));
            let found: String =
                [Some(line(&layout.text)), count, state, last, socket].into_iter().flatten().collect();
            let expected = ["MyBEEntry", "MyProcPort"].into_iter().fold(built.printed, |text, name| {
                text.replace(name, &elf.symbol(name).unwrap_or_default().start.to_string())
            });
            assert_eq!(found, expected, "{context}");
            assert_eq!(layout.text.root == Root::Absolute, server == "POSTGRES", "{context}");
        }
    }
}

#[test]
fn offsets_are_found_however_gcc_built_the_server() {
    let hardened = match cfg!(target_arch = "aarch64") {
        true => "-O2 -fPIC -fstack-protector-all -mbranch-protection=standard",
        false => "-O2 -fPIC -fstack-protector-all -fcf-protection -fno-omit-frame-pointer -fno-plt",
    };
    assert_found("gcc", &["-O0", "-Os -fno-pie -no-pie", "-O3 -flto", hardened]);
}

#[test]
#[ignore = "needs clang, aarch64-linux-gnu-gcc and qemu-aarch64"]
fn offsets_are_found_with_clang_and_on_arm64() {
    assert_found("clang", &["-O0", "-O2"]);
    let hardened = "-O2 -fPIC -fstack-protector-all -mbranch-protection=standard";
    assert_found("aarch64-linux-gnu-gcc", &["-O0", "-Os -fno-pie -no-pie", "-O3 -flto", hardened]);
}

#[test]
fn code_that_leads_to_two_places_gives_no_layout() {
    let obscure = parse(&build("gcc", "-DMARIADB -DOBSCURE -O2"));
    assert_eq!(layout(&obscure), Some(Err(Unrecognised::UnknownCode("thd_query_string".into()))));
    let renamed = parse(&build("gcc", "-DMARIADB -D_current_thd=other -O2"));
    assert_eq!(layout(&renamed), Some(Err(Unrecognised::MissingSymbol("_current_thd".into()))));
    assert_eq!(layout(&parse(&build("gcc", "-O2"))), None);
}

#[test]
fn random_code_gives_no_layout_on_either_architecture() {
    let built = build("gcc", "-DPOSTGRES -O0");
    // The linker gives code the same address as its place in the file.
    let function = parse(&built).symbol("pgstat_report_activity").unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for machine in [object::elf::EM_X86_64, object::elf::EM_AARCH64].repeat(500) {
        let mut bytes = built.bytes.clone();
        bytes[18..20].copy_from_slice(&machine.0.to_le_bytes());
        random.fill(&mut bytes[function.start as usize..function.end as usize]);
        let found = layout(&Elf::parse(bytes.leak()).unwrap());
        assert_eq!(found, Some(Err(Unrecognised::UnknownCode("pgstat_report_activity".into()))));
    }
}
