//! The time and memory of the commands that read, at the usual size and at ten times it.

use crate::stretch::Model;
use crate::tools::beside_us;
use anyhow::{Context, ensure};
use hostprof_testbed::servers::Server;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use tempfile::TempDir;

const COMMANDS: [&str; 9] = [
    "hostprof report run.json",
    "hostprof report run.json --from 30m --to 31m",
    "hostprof report run.json --format html",
    "hostprof diff run.json run.json",
    "hostprof diff run.json run.json --format html",
    "hostprof table --before run.json --after run.json",
    "hostprof export run.json --format csv",
    "hostprof export run.json --format folded",
    "hostprof export run.json --format pprof",
];
const IMPORT: &str = "hostprof-feed import --force run.log -o imported.json";

pub fn run(rounds: usize) -> anyhow::Result<()> {
    let directory = TempDir::new_in("/var/tmp")?;
    let directory = directory.path();
    let log = record(directory)?;
    let mut model = Model::read(&directory.join("real.json"))?;
    for (name, hours, copies) in
        [("1 hour", 1, 1), ("10 hours", 10, 1), ("24 hours", 24, 1), ("1 hour, ten times as wide", 1, 10)]
    {
        model.widen(copies);
        model.write(&directory.join("run.json"), hours * 3600)?;
        println!("{name}, {:.1} MB:", directory.join("run.json").metadata()?.len() as f64 / 1e6);
        COMMANDS.iter().try_for_each(|command| time(directory, command, rounds))?;
    }
    Model::read(&directory.join("real.json"))?.write(&directory.join("run.json"), 7 * 24 * 3600)?;
    println!("A week, {:.0} MB:", directory.join("run.json").metadata()?.len() as f64 / 1e6);
    COMMANDS[..2].iter().try_for_each(|command| time(directory, command, rounds))?;
    let reports: Vec<_> = log.lines().filter_map(|line| line.split_once("s ] ")).collect();
    for count in [86_400, 864_000] {
        let line = |(second, (_, report)): (u32, &(&str, &str))| format!("[ {second}s ] {report}\n");
        let log: String = (1..=count).zip(reports.iter().cycle()).map(line).collect();
        println!("A sysbench log of {count} windows, {:.0} MB:", log.len() as f64 / 1e6);
        std::fs::write(directory.join("run.log"), log)?;
        time(directory, IMPORT, rounds)?;
    }
    Ok(())
}

/// The first minute, and then one turn of the two in which each site writes its histogram. Gives sysbench's output.
fn record(directory: &Path) -> anyhow::Result<String> {
    let server = Server::mariadb(&[]);
    server.sysbench_prepare(4, 20_000);
    let output = Command::new(beside_us("hostprof")?)
        .args([
            "record",
            "--quiet",
            "-o",
            "real.json",
            "--socket",
            "feed.sock",
            "--pid",
            &server.pid().to_string(),
            "--",
        ])
        .args(server.sysbench("oltp_read_write", &["--threads=16", "--time=180", "--report-interval=1"]))
        .current_dir(directory)
        .output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

fn time(directory: &Path, command: &str, rounds: usize) -> anyhow::Result<()> {
    let (program, arguments) = command.split_once(' ').context("a command has arguments")?;
    let mut timed = Command::new("time");
    timed.args(["-f", "%M", "-o", "peak"]).arg(beside_us(program)?).args(arguments.split(' '));
    timed.current_dir(directory).stderr(Stdio::inherit());
    let (mut seconds, mut printed) = (Vec::new(), 0);
    for _ in 0..rounds {
        let started = Instant::now();
        let output = timed.output()?;
        seconds.push(started.elapsed().as_secs_f64());
        ensure!(output.status.success(), "{command} failed");
        printed = output.stdout.len();
    }
    let peak_kib: f64 = std::fs::read_to_string(directory.join("peak"))?.trim().parse()?;
    let (seconds, peak, printed) = (median(seconds), peak_kib * 1024e-6, printed as f64 / 1e6);
    println!("  {command:<56} {seconds:5.2} s {peak:5.0} MB, printing {printed:.1} MB");
    Ok(())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[values.len() / 2] + values[(values.len() - 1) / 2]) / 2.0
}
