//! Loads and attaches the programs.

use super::usercopy;
use anyhow::Context;
use aya::maps::HashMap;
use aya::programs::perf_event::{
    PerfEventConfig, PerfEventLinkId, PerfEventScope, SamplePolicy, SoftwareEvent,
};
use aya::programs::{BtfTracePoint, Iter, PerfEvent, Program, ProgramError, RawTracePoint};
use aya::{Btf, Ebpf, EbpfLoader, VerifierLogLevel};
use hostprof_bpf::sched::{OBJECT, PARTY_CLIENT, PARTY_NONE, PARTY_TARGET, ROOMY_CPUS, ROWS, first_row};
use hostprof_recording::{Collector, Status};
use std::io;

/// The name of the collector of samples on a CPU.
pub const CPU_STACKS: &str = "cpu_stacks";

/// The processes to follow, each with its descendants.
#[derive(Clone, Debug, Default)]
pub struct Parties {
    pub targets: Vec<u32>,
    /// The load generator.
    pub clients: Vec<u32>,
}

/// Samples a second on each CPU, and on all CPUs together. Not round, so as not to beat with timers.
const CPU_SAMPLE_RATE: f64 = 47.0;
const HOST_SAMPLE_RATE: f64 = 199.0;

/// Tracepoints that a kernel may lack: it was built without the feature or the file system.
const OPTIONAL: [(&str, &[&str]); 7] = [
    ("on_stall_end", &["mm_compaction_end", "mm_vmscan_direct_reclaim_end", "mm_vmscan_memcg_reclaim_end"]),
    ("on_compaction", &["mm_compaction_begin"]),
    ("on_reclaim", &["mm_vmscan_direct_reclaim_begin", "mm_vmscan_memcg_reclaim_begin"]),
    ("on_sync_call", &["ext4_sync_file_enter", "xfs_file_fsync", "btrfs_sync_file"]),
    ("on_ring_submit", &["io_uring_submit_req", "io_uring_submit_sqe"]),
    ("on_ring_complete", &["io_uring_complete"]),
    ("on_address_chosen", &["vm_unmapped_area"]),
];

pub struct Programs {
    pub ebpf: Ebpf,
    pub cpus: usize,
    pub site_count: usize,
    pub cpu_sampling: Collector,
    /// Why no stack may be copied in an interrupt, on a kernel where that is so.
    pub usercopy_hazard: Option<String>,
    statements: bool,
    timers: Vec<PerfEventLinkId>,
}

impl Programs {
    pub fn load(statements: bool) -> anyhow::Result<Self> {
        let btf = Btf::from_sys_fs()?;
        let cpus = cpus_to_allow_for()?;
        let site_count = if cpus as usize <= ROOMY_CPUS { 2 * ROWS } else { ROWS } as u32;
        let mut ebpf = EbpfLoader::new()
            .btf(&btf)
            .allow_unsupported_maps()
            .verifier_log_level(VerifierLogLevel::STATS)
            .map_max_entries("sites", site_count)
            .map_max_entries("site_by_identity", site_count)
            .map_max_entries("vacant_slots", site_count)
            .map_max_entries("rows", first_row(cpus as usize) as u32)
            .map_max_entries("scratches", 2 * cpus)
            .load(OBJECT)?;
        for (name, program) in ebpf.programs_mut() {
            match program {
                Program::BtfTracePoint(program) => program.load(name.trim_start_matches("on_"), &btf),
                Program::Iter(program) => {
                    program.load(if name == "seed" { "task" } else { "task_file" }, &btf)
                }
                Program::RawTracePoint(program) => program.load(),
                Program::PerfEvent(program) => program.load(),
                _ => Err(ProgramError::UnexpectedProgramType),
            }
            .with_context(|| format!("the kernel refused the program {name}"))?;
        }
        let cpu_sampling = Collector::active(CPU_STACKS);
        Ok(Self {
            ebpf,
            cpus: cpus as usize,
            site_count: site_count as usize,
            cpu_sampling,
            usercopy_hazard: usercopy::hazard(),
            statements,
            timers: Vec::new(),
        })
    }

    pub fn attach(&mut self) -> anyhow::Result<()> {
        for name in ["on_sched_switch", "on_sched_waking", "on_task_newtask", "on_sched_process_exec"] {
            self.program::<BtfTracePoint>(name)?.attach()?;
        }
        for (name, tracepoints) in OPTIONAL {
            for tracepoint in tracepoints {
                match self.program::<RawTracePoint>(name)?.attach(tracepoint) {
                    Err(ProgramError::SyscallError(call))
                        if call.io_error.kind() == io::ErrorKind::NotFound => {}
                    outcome => _ = outcome?,
                }
            }
        }
        if self.statements {
            self.program::<RawTracePoint>("on_connection_state")?.attach("inet_sock_set_state")?;
            self.iterate("seed_connectors")?;
        }
        self.sample_cpus();
        Ok(())
    }

    pub fn has_rows_for_each_cpu(&self) -> bool {
        aya::util::online_cpus().into_iter().flatten().all(|cpu| (cpu as usize) < self.cpus)
    }

    /// Those that are online now. A CPU that goes offline loses its timer for good.
    pub fn sample_cpus(&mut self) {
        if let Some(hazard) = &self.usercopy_hazard {
            self.cpu_sampling = Collector::with_reason(CPU_STACKS, Status::Unavailable, hazard);
            return;
        }
        self.cpu_sampling = match self.set_timers() {
            Ok(()) => Collector::active(CPU_STACKS),
            Err(error) => {
                let reason = format!("cannot open the CPU clock ({error:#}); allow perf_event_open");
                Collector::with_reason(CPU_STACKS, Status::Unavailable, reason)
            }
        };
    }

    fn set_timers(&mut self) -> anyhow::Result<()> {
        for timer in std::mem::take(&mut self.timers) {
            self.program::<PerfEvent>("on_cpu_sample")?.detach(timer)?;
        }
        let online = aya::util::online_cpus().map_err(|(_, error)| error)?;
        let period_ns = 1e9 / CPU_SAMPLE_RATE.min(HOST_SAMPLE_RATE / online.len() as f64);
        for cpu in online {
            let timer = self.program::<PerfEvent>("on_cpu_sample")?.attach(
                PerfEventConfig::Software(SoftwareEvent::CpuClock),
                PerfEventScope::AllProcessesOneCpu { cpu },
                SamplePolicy::Period(period_ns as u64),
                false,
            )?;
            self.timers.push(timer);
        }
        Ok(())
    }

    /// Takes on the threads that these processes and their descendants have now. Forks do the rest.
    pub fn follow(&mut self, parties: &Parties) -> anyhow::Result<()> {
        let targets = parties.targets.iter().map(|pid| (*pid, PARTY_TARGET));
        let clients = parties.clients.iter().map(|pid| (*pid, PARTY_CLIENT));
        let named: Vec<_> =
            [(std::process::id(), PARTY_NONE)].into_iter().chain(clients).chain(targets).collect();
        for (pid, party) in &named {
            self.parties()?.insert(pid, party, 0)?;
        }
        self.iterate("seed")?;
        self.iterate("seed")?;
        if self.statements {
            self.iterate("seed_sockets")?;
        }
        // A pid may be given to another process later.
        for (pid, _) in &named {
            self.parties()?.remove(pid).ok();
        }
        Ok(())
    }

    fn iterate(&mut self, name: &str) -> anyhow::Result<()> {
        let iterator = self.program::<Iter>(name)?;
        let link = iterator.attach()?;
        let mut pass = iterator.take_link(link)?.into_file()?;
        // The kernel breaks off after a million objects, to be asked again.
        while let Err(error) = io::copy(&mut pass, &mut io::sink()) {
            anyhow::ensure!(error.kind() == io::ErrorKind::WouldBlock, error);
        }
        Ok(())
    }

    fn parties(&mut self) -> anyhow::Result<HashMap<&mut aya::maps::MapData, u32, u8>> {
        Ok(self.ebpf.map_mut("parties").context("no map of parties")?.try_into()?)
    }

    fn program<'a, P>(&'a mut self, name: &str) -> anyhow::Result<&'a mut P>
    where
        &'a mut P: TryFrom<&'a mut Program, Error = ProgramError>,
    {
        Ok(self.ebpf.program_mut(name).with_context(|| format!("no program {name}"))?.try_into()?)
    }
}

/// Each costs memory, and a small virtual machine may declare hundreds that could be plugged in.
fn cpus_to_allow_for() -> anyhow::Result<u32> {
    let possible = aya::util::nr_cpus().map_err(|(_, error)| error)?.get();
    let present = std::fs::read_to_string("/sys/devices/system/cpu/present")?;
    let highest: u32 = present.trim().rsplit([',', '-']).next().unwrap_or_default().parse()?;
    Ok(possible.min(2 * (highest + 1)))
}
