//! Turns a running profiler off and on within a millisecond, from outside.
//!
//! Off, its processes are stopped, its perf events are disabled and its programs are detached from
//! the busy tracepoints. Work that its clock makes due meanwhile is done once it is on again, and
//! counts against it.
#![allow(unsafe_code)]

use crate::tools::Running;
use anyhow::{Context, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::ffi::CString;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

/// The loads pass the others, such as those of forks, too seldom to matter.
const BUSY_TRACEPOINTS: [&str; 5] = ["sched_switch", "sched_waking", "block_rq_complete", "sync", "io_uring"];
const RAW_TRACEPOINT_TYPE: &str = "prog_type:\t17";
const PERF_ENABLE: libc::Ioctl = 0x2400;
const PERF_DISABLE: libc::Ioctl = 0x2401;

pub struct Switch {
    pids: Vec<u32>,
    /// The programs that the profiler kept attached, which are now ours to attach.
    programs: Vec<Program>,
    links: Vec<OwnedFd>,
    events: Vec<OwnedFd>,
}

struct Program {
    /// Where the profiler had its link. It closes that when it wants the program detached.
    placeholder: i32,
    descriptor: OwnedFd,
    /// None for a program that names its own.
    tracepoint: Option<CString>,
}

struct Link {
    descriptor: i32,
    program: u32,
    tracepoint: String,
}

impl Switch {
    /// Call it under load. A profiler with eBPF programs must have the shim preloaded. It is left off.
    pub fn take_over(processes: &[Running]) -> anyhow::Result<Self> {
        let pids = processes.iter().map(Running::pid).collect();
        let mut switch = Self { pids, programs: Vec::new(), links: Vec::new(), events: Vec::new() };
        for _ in 0..200 {
            switch.take_links()?;
            if switch.try_off()? {
                return Ok(switch);
            }
        }
        anyhow::bail!("the profiler keeps its programs attached")
    }

    /// Detaches the programs that the profiler has attached, which makes them ours to attach.
    pub fn take_links(&mut self) -> anyhow::Result<()> {
        self.forget_unwanted();
        for link in links(self.pids[0])? {
            let descriptor = bpf(13, [link.program.into(), 0])?;
            let info = std::fs::read_to_string(format!("/proc/self/fdinfo/{}", descriptor.as_raw_fd()))?;
            let is_raw = info.lines().any(|line| line == RAW_TRACEPOINT_TYPE);
            let tracepoint = is_raw.then(|| CString::new(link.tracepoint)).transpose()?;
            self.programs.push(Program { placeholder: link.descriptor, descriptor, tracepoint });
            let value = libc::sigval { sival_ptr: link.descriptor as usize as _ };
            // SAFETY: the arguments are plain values.
            let result = unsafe { libc::sigqueue(self.pids[0] as i32, libc::SIGRTMAX(), value) };
            ensure!(result == 0, "cannot signal");
        }
        self.wake()?;
        sleep(Duration::from_millis(2));
        Ok(())
    }

    fn forget_unwanted(&mut self) {
        // offcputime takes our signal for the end of its run, and its programs work on without it.
        if descriptors(self.pids[0], "").is_ok_and(|open| open.is_empty()) {
            return;
        }
        let file = |program: &Program| {
            std::fs::read_link(format!("/proc/{}/fd/{}", self.pids[0], program.placeholder))
        };
        self.programs.retain(|program| file(program).is_ok_and(|path| path == Path::new("/dev/null")));
    }

    pub fn on(&mut self) -> anyhow::Result<()> {
        self.forget_unwanted();
        for Program { descriptor, tracepoint, .. } in &self.programs {
            let name = tracepoint.as_ref().map_or(0, |name| name.as_ptr() as u64);
            self.links
                .push(bpf(17, [name, descriptor.as_raw_fd() as u64]).context("cannot attach a program")?);
        }
        self.events.drain(..).for_each(|event| control(&event, PERF_ENABLE));
        Ok(())
    }

    /// Comes after `on`, and is part of the time that is measured, as all that it sets off is.
    pub fn wake(&self) -> nix::Result<()> {
        self.signal(Signal::SIGCONT)
    }

    /// False if the profiler has programs of its own attached. Then it is left stopped but on.
    pub fn try_off(&mut self) -> anyhow::Result<bool> {
        self.signal(Signal::SIGSTOP)?;
        sleep(Duration::from_micros(300));
        if !links(self.pids[0])?.is_empty() {
            return Ok(false);
        }
        self.links.clear();
        self.events.clear();
        // SAFETY: the arguments are plain values.
        let process = owned(unsafe { libc::syscall(libc::SYS_pidfd_open, self.pids[0], 0) })?;
        for descriptor in descriptors(self.pids[0], "perf_event")? {
            // SAFETY: as above.
            let event =
                owned(unsafe { libc::syscall(libc::SYS_pidfd_getfd, process.as_raw_fd(), descriptor, 0) });
            self.events.extend(event.inspect(|event| control(event, PERF_DISABLE)));
        }
        Ok(true)
    }

    fn signal(&self, signal: Signal) -> nix::Result<()> {
        self.pids.iter().try_for_each(|pid| kill(Pid::from_raw(*pid as i32), signal))
    }
}

fn control(event: &OwnedFd, request: libc::Ioctl) {
    // SAFETY: neither request takes an address.
    unsafe { libc::ioctl(event.as_raw_fd(), request, 0) };
}

/// Command 13 opens a program by its id, and 17 attaches one to a tracepoint.
fn bpf(command: libc::c_int, attributes: [u64; 2]) -> std::io::Result<OwnedFd> {
    // SAFETY: the callers give the layout that their command takes.
    owned(unsafe { libc::syscall(libc::SYS_bpf, command, attributes.as_ptr(), size_of_val(&attributes)) })
}

fn owned(result: libc::c_long) -> std::io::Result<OwnedFd> {
    // SAFETY: a call has just made the descriptor, and nothing else has it.
    (result >= 0)
        .then(|| unsafe { OwnedFd::from_raw_fd(result as i32) })
        .ok_or_else(std::io::Error::last_os_error)
}

fn descriptors(pid: u32, kind: &str) -> std::io::Result<Vec<i32>> {
    let entries = std::fs::read_dir(format!("/proc/{pid}/fd"))?.flatten();
    let wanted = entries
        .filter(|entry| std::fs::read_link(entry.path()).is_ok_and(|to| to.to_string_lossy().contains(kind)));
    Ok(wanted.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect())
}

/// Those to busy tracepoints.
fn links(pid: u32) -> std::io::Result<Vec<Link>> {
    let link = |descriptor| {
        let text = std::fs::read_to_string(format!("/proc/{pid}/fdinfo/{descriptor}")).ok()?;
        let field = |name: &str| text.lines().find_map(|line| Some(line.strip_prefix(name)?.trim()));
        let tracepoint =
            field("tp_name:").filter(|name| BUSY_TRACEPOINTS.iter().any(|busy| name.contains(busy)))?;
        Some(Link { descriptor, program: field("prog_id:")?.parse().ok()?, tracepoint: tracepoint.into() })
    };
    Ok(descriptors(pid, "link")?.into_iter().filter_map(link).collect())
}
