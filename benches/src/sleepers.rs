//! A process of sleeping threads. It is this program again, with `--sleepers`.

use crate::tools::Running;
use anyhow::Context;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

/// Returns once all the threads exist.
pub fn start(count: u64) -> anyhow::Result<Running> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["--sleepers", &count.to_string()]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut process = Running(command.spawn()?);
    BufReader::new(process.0.stdout.take().context("no pipe")?).read_line(&mut String::new())?;
    Ok(process)
}

pub fn run(count: u64) -> anyhow::Result<()> {
    for thread in 0..count {
        let nap = move || loop {
            std::thread::sleep(Duration::from_millis(5000 + thread));
        };
        std::thread::Builder::new().stack_size(64 << 10).spawn(nap)?;
    }
    println!();
    std::io::stdin().lines().for_each(drop);
    Ok(())
}
