//! The processes that are measured. Each is this program again, with `--load`.

use crate::tools::Running;
use anyhow::Context;
use clap::ValueEnum;
use nix::sched::{CpuSet, sched_setaffinity};
use nix::sys::resource::{UsageWho, getrusage};
use nix::unistd::Pid;
use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Load {
    PingPong,
    PingPongAcross,
    TenSleepers,
    TenThousandSleepers,
}

pub struct Started {
    pub process: Running,
    replies: BufReader<ChildStdout>,
}

impl Load {
    pub fn start(self) -> anyhow::Result<Started> {
        let name = self.to_possible_value().context("a load has no name")?;
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["--load", name.get_name()]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = Running(command.spawn()?);
        let mut replies = BufReader::new(process.0.stdout.take().context("no pipe")?);
        replies.read_line(&mut String::new())?;
        Ok(Started { process, replies })
    }

    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::PingPong => ping_pong(0),
            Self::PingPongAcross => ping_pong(1),
            Self::TenSleepers => sleepers(10),
            Self::TenThousandSleepers => sleepers(10_000),
        }
    }
}

impl Started {
    /// Plays ping-pong for a while. Gives the nanoseconds for each time that a thread left its CPU.
    pub fn play(&mut self) -> anyhow::Result<f64> {
        writeln!(self.process.0.stdin.as_ref().context("no pipe")?)?;
        let mut reply = String::new();
        self.replies.read_line(&mut reply)?;
        Ok(reply.trim().parse()?)
    }
}

static TURN: AtomicU32 = AtomicU32::new(0);

fn ping_pong(second_cpu: usize) -> anyhow::Result<()> {
    pin(second_cpu)?;
    std::thread::spawn(|| {
        loop {
            take_turn(1);
        }
    });
    pin(0)?;
    println!();
    for _ in std::io::stdin().lines() {
        let (started, switches_before) = (Instant::now(), switches()?);
        while started.elapsed() < Duration::from_millis(300) {
            (0..500).for_each(|_| take_turn(0));
        }
        println!("{}", started.elapsed().as_nanos() as f64 / (switches()? - switches_before) as f64);
    }
    Ok(())
}

#[allow(unsafe_code)]
fn take_turn(own: u32) {
    let futex = |operation: i32, value: u32| {
        // SAFETY: the word is static, and the other arguments are plain values or null.
        unsafe {
            libc::syscall(libc::SYS_futex, TURN.as_ptr(), operation | libc::FUTEX_PRIVATE_FLAG, value, 0usize)
        };
    };
    while TURN.load(SeqCst) != own {
        futex(libc::FUTEX_WAIT, 1 - own);
    }
    TURN.store(1 - own, SeqCst);
    futex(libc::FUTEX_WAKE, 1);
}

/// Threads that start later inherit it. A batch thread does not preempt its waker, so each switch
/// is a sleep and a wake, the dearest kind for hostprof.
#[allow(unsafe_code)]
fn pin(cpu: usize) -> nix::Result<()> {
    // SAFETY: the call only reads its arguments.
    unsafe { libc::sched_setscheduler(0, libc::SCHED_BATCH, &libc::sched_param { sched_priority: 0 }) };
    let mut cpus = CpuSet::new();
    cpus.set(cpu)?;
    sched_setaffinity(Pid::from_raw(0), &cpus)
}

fn switches() -> nix::Result<i64> {
    let usage = getrusage(UsageWho::RUSAGE_SELF)?;
    Ok(usage.voluntary_context_switches() + usage.involuntary_context_switches())
}

fn sleepers(count: u64) -> anyhow::Result<()> {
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
