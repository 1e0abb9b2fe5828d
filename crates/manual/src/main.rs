//! Writes man pages and shell completions, from the commands' own help, below a `share` directory.

use anyhow::Context;
use clap::CommandFactory;
use clap_complete::Shell;
use std::fs;
use std::path::{Path, PathBuf};

const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "bash-completion/completions/NAME"),
    (Shell::Zsh, "zsh/site-functions/_NAME"),
    (Shell::Fish, "fish/vendor_completions.d/NAME.fish"),
];

fn main() -> anyhow::Result<()> {
    let share = PathBuf::from(std::env::args_os().nth(1).context("usage: hostprof-manual DIRECTORY")?);
    write(&share).with_context(|| format!("cannot write to {}", share.display()))
}

fn write(share: &Path) -> std::io::Result<()> {
    let pages = share.join("man/man1");
    fs::create_dir_all(&pages)?;
    for mut command in [hostprof::cli::Cli::command(), hostprof::feeds::cli::Cli::command()] {
        clap_mangen::generate_to(command.clone(), &pages)?;
        let name = command.get_name().to_owned();
        for (shell, place) in COMPLETIONS {
            let path = share.join(place.replace("NAME", &name));
            fs::create_dir_all(path.with_file_name(""))?;
            clap_complete::generate(shell, &mut command, &name, &mut fs::File::create(path)?);
        }
    }
    Ok(())
}

#[test]
fn each_command_has_a_page_and_bash_completes_its_options() {
    let share = tempfile::tempdir().unwrap();
    write(share.path()).unwrap();
    for (page, option) in [("hostprof-serve", r"\-\-listen"), ("hostprof-feed-import", r"\-\-output")] {
        assert!(
            fs::read_to_string(share.path().join(format!("man/man1/{page}.1"))).unwrap().contains(option)
        );
    }
    let script = r#". bash-completion/completions/hostprof
        COMP_WORDS=(hostprof record --no-b) COMP_CWORD=2; _hostprof hostprof --no-b record; echo "$COMPREPLY""#;
    let output =
        std::process::Command::new("bash").args(["-c", script]).current_dir(&share).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "--no-bpf\n");
}
