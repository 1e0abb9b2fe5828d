use clap::Parser;
use hostprof::cli::{Cli, exit};

fn main() -> std::process::ExitCode {
    exit("hostprof", Cli::parse().run())
}
