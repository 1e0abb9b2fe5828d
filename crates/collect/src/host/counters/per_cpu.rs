//! One set of counters on each CPU, shared out by eBPF. Its cost does not grow with the threads.

use super::counting::{Counting, Total};
use super::events::{Cores, Event, Scope};
use crate::host::block_latency::{attach, load};
use crate::host::throttle::{Throttle, Usage};
use crate::mapped::{Mapped, field};
use anyhow::{Context, bail, ensure};
use aya::maps::Map;
use aya::programs::RawTracePoint;
use aya::{Btf, Ebpf, EbpfLoader};
use hostprof_bpf::counters::{OBJECT, PID_PAGES, PIDS_PER_PAGE, PidPage, Share};
use perf_event::Counter;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{Ordering, fence};
use std::time::Duration;

pub struct PerCpu {
    throttle: Throttle,
    pid_pages: Mapped<PidPage>,
    shares: Mapped<Share>,
    /// Each CPU with a counter for each event.
    cpus: Vec<(u32, Vec<Counter>)>,
}

impl PerCpu {
    pub fn open(btf: &Btf, events: &[Event], kinds: &[Cores], exact: bool) -> anyhow::Result<Self> {
        const FIRST_PID_NAMESPACE: u64 = 0xefff_fffc;
        ensure!(
            std::fs::metadata("/proc/self/ns/pid")?.ino() == FIRST_PID_NAMESPACE,
            "a container hides the kernel's pids; run hostprof on the host"
        );
        let possible = aya::util::nr_cpus().map_err(|(_, error)| error)?.get() as usize;
        let mut programs =
            EbpfLoader::new().btf(btf).map_max_entries("shares", possible as u32).load(OBJECT)?;
        crate::descriptors::make_room(possible * events.len());
        let mut cpus = Vec::new();
        for cpu in aya::util::online_cpus().map_err(|(_, error)| error)? {
            let has_cpu = |cores: &&Cores| cores.cpus.as_ref().is_none_or(|cpus| cpus.contains(&cpu));
            let cores = kinds.iter().find(has_cpu).context("a CPU has no PMU")?;
            let counters: Vec<_> = events
                .iter()
                .map(|event| event.open(cores, Scope::Cpu(cpu), true))
                .collect::<Result<_, _>>()?;
            for (event, counter) in counters.iter().enumerate() {
                put(&programs, &format!("event_{event}"), cpu, counter)?;
            }
            cpus.push((cpu, counters));
        }
        attach(&mut programs, btf, "on_sched_process_fork", "sched_process_fork")?;
        load(&mut programs, btf, "on_sched_switch", "sched_switch")?;
        <&mut RawTracePoint>::try_from(programs.program_mut("on_edge").context("no such program")?)?
            .load()?;
        let pid_pages = Mapped::new(&programs, "pid_pages", PID_PAGES)?;
        let shares = Mapped::new(&programs, "shares", possible)?;
        Ok(Self {
            shares,
            pid_pages,
            cpus,
            throttle: Throttle::start(programs, "on_sched_switch", mark_edge, exact)?,
        })
    }
}

/// Begins or ends a counted slice on each CPU. It is a raw system call, because aya cannot choose the CPU on
/// which a program is run.
fn mark_edge(programs: &Ebpf, begins: bool) -> anyhow::Result<()> {
    const PROGRAM_RUN: libc::c_int = 10;
    const ON_CPU: u64 = 1;
    let program = programs.program("on_edge").context("no such program")?.fd()?.as_fd().as_raw_fd() as u64;
    let argument = u64::from(begins);
    for cpu in aya::util::online_cpus().map_err(|(_, error)| error)? {
        // The program; no data; the argument's size and address; the flags and the CPU.
        let mut request =
            [program, 0, 0, 0, 0, 8, &raw const argument as u64, 0, ON_CPU | u64::from(cpu) << 32, 0];
        // SAFETY: the request has the layout that this command takes, and the argument outlives the call.
        let status =
            unsafe { libc::syscall(libc::SYS_bpf, PROGRAM_RUN, request.as_mut_ptr(), size_of_val(&request)) };
        let error = std::io::Error::last_os_error();
        // The CPU may just have gone offline.
        ensure!(status == 0 || error.raw_os_error() == Some(libc::ENXIO), error);
    }
    Ok(())
}

/// Stores a counter in a perf event array, which aya cannot do for a counter that it did not open.
fn put(programs: &Ebpf, name: &str, slot: u32, counter: &Counter) -> anyhow::Result<()> {
    const MAP_UPDATE: libc::c_int = 2;
    let Some(Map::PerfEventArray(map)) = programs.map(name) else { bail!("there is no map {name}") };
    let descriptor = counter.as_raw_fd();
    // The map, the key's address, the value's address and the flags.
    let request =
        [map.fd().as_fd().as_raw_fd() as u64, &raw const slot as u64, &raw const descriptor as u64, 0];
    // SAFETY: the request has the layout that this command takes, and both addresses outlive the call.
    let status = unsafe { libc::syscall(libc::SYS_bpf, MAP_UPDATE, request.as_ptr(), size_of_val(&request)) };
    ensure!(status == 0, std::io::Error::last_os_error());
    Ok(())
}

impl Counting for PerCpu {
    fn follow(&mut self, pids: &mut dyn Iterator<Item = u32>) {
        for pid in pids.map(|pid| pid as usize) {
            self.pid_pages.set(pid / PIDS_PER_PAGE, field!(PidPage, members).at(pid % PIDS_PER_PAGE), 1);
        }
    }

    fn take_usage(&mut self) -> Result<Option<Usage>, String> {
        self.throttle.lock().take_usage().map(Some).map_err(|error| format!("{error:#}"))
    }

    fn totals(&mut self, totals: &mut [Total]) {
        for (cpu, counters) in &mut self.cpus {
            let sequence = || {
                fence(Ordering::Acquire);
                let sequence = self.shares.get(*cpu as usize, field!(Share, sequence));
                fence(Ordering::Acquire);
                sequence
            };
            // The program takes a microsecond, unless the hypervisor stops it midway.
            let settled = || {
                let copies =
                    std::iter::repeat_with(|| (sequence(), self.shares.whole(*cpu as usize), sequence()));
                let whole = copies
                    .take(10_000)
                    .find(|(before, _, after)| before == after && before.is_multiple_of(2));
                whole.map_or_else(|| self.shares.whole(*cpu as usize), |(_, share, _)| share)
            };
            let mut share = settled();
            // A thread that is still on the CPU has not had its counts added yet, so add them up to now.
            if share.since != 0 {
                let mut open = share;
                let now = nix::time::ClockId::CLOCK_MONOTONIC.now().map_or(Duration::ZERO, Duration::from);
                open.target_ns += (now.as_nanos() as u64).saturating_sub(share.since);
                for ((counter, start), total) in counters.iter_mut().zip(share.at_start).zip(&mut open.totals)
                {
                    if share.is_measured != 0
                        && start.running != 0
                        && let Ok(now) = counter.read_count_and_time()
                    {
                        total.value += now.count.saturating_sub(start.value);
                        total.running += now.time_running.saturating_sub(start.running);
                    }
                }
                share = if sequence() == share.sequence { open } else { settled() };
            }
            for (total, count) in totals.iter_mut().zip(share.totals) {
                total.value += count.value;
                total.running_ns += count.running;
                total.wanted_ns += share.target_ns;
            }
        }
    }
}
