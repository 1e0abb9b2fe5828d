use clap::Parser;
use hostprof::cli::exit;
use hostprof::feeds::cli::Cli;

fn main() -> std::process::ExitCode {
    exit("hostprof-feed", Cli::parse().run())
}
