//! Loads and attaches the programs, and says why when that cannot be done.

use super::{CPU_STACKS, Parties, THREADS};
use anyhow::Context;
use aya::maps::{HashMap, Queue};
use aya::programs::perf_event::{
    PerfEventConfig, PerfEventLinkId, PerfEventScope, SamplePolicy, SoftwareEvent,
};
use aya::programs::{BtfTracePoint, Iter, PerfEvent, Program, ProgramError, RawTracePoint};
use aya::{Btf, Ebpf, EbpfLoader, VerifierLogLevel};
use hostprof_bpf::sched::{
    FIXED_SITES, OBJECT, PARTY_CLIENT, PARTY_NONE, PARTY_TARGET, ROOMY_CPUS, ROWS, first_row,
};
use hostprof_recording::{Collector, Status};
use std::io;

const BTF: &str = "/sys/kernel/btf/vmlinux";
/// Samples a second on each CPU, and on all CPUs together. Not round, so as not to beat with timers.
const CPU_SAMPLE_RATE: f64 = 47.0;
const HOST_SAMPLE_RATE: f64 = 199.0;

/// Tracepoints that a kernel may lack: it was built without the feature or the file system.
const OPTIONAL: [(&str, &[&str]); 4] = [
    ("on_stall_end", &["mm_compaction_end", "mm_vmscan_direct_reclaim_end", "mm_vmscan_memcg_reclaim_end"]),
    ("on_compaction", &["mm_compaction_begin"]),
    ("on_reclaim", &["mm_vmscan_direct_reclaim_begin", "mm_vmscan_memcg_reclaim_begin"]),
    ("on_sync_call", &["ext4_sync_file_enter", "xfs_file_fsync", "btrfs_sync_file"]),
];

pub struct Programs {
    pub ebpf: Ebpf,
    pub cpus: usize,
    pub site_count: usize,
    pub cpu_sampling: Collector,
    pub timers: Vec<PerfEventLinkId>,
}

impl Programs {
    pub fn load() -> anyhow::Result<Self> {
        let btf = Btf::from_sys_fs()?;
        let cpus = cpus_to_allow_for()?;
        let site_count = if cpus as usize <= ROOMY_CPUS { 2 * ROWS } else { ROWS } as u32;
        let mut ebpf = EbpfLoader::new()
            .btf(&btf)
            .allow_unsupported_maps()
            .verifier_log_level(VerifierLogLevel::STATS)
            .map_max_entries("sites", site_count)
            .map_max_entries("site_by_hash", site_count)
            .map_max_entries("free_sites", site_count)
            .map_max_entries("rows", first_row(cpus as usize) as u32)
            .map_max_entries("scratches", 2 * cpus)
            .load(OBJECT)?;
        let mut free_sites = Queue::<_, u32>::try_from(ebpf.map_mut("free_sites").context("no queue")?)?;
        (FIXED_SITES..site_count).try_for_each(|site| free_sites.push(&site, 0))?;
        for (name, program) in ebpf.programs_mut() {
            match program {
                Program::BtfTracePoint(program) => program.load(name.trim_start_matches("on_"), &btf),
                Program::Iter(program) => program.load("task", &btf),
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
        self.sample_cpus();
        Ok(())
    }

    pub fn has_rows_for_each_cpu(&self) -> bool {
        aya::util::online_cpus().into_iter().flatten().all(|cpu| (cpu as usize) < self.cpus)
    }

    /// Those that are online now. A CPU that goes offline loses its timer for good.
    pub fn sample_cpus(&mut self) {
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
        for _ in 0..2 {
            let seed = self.program::<Iter>("seed")?;
            let link = seed.attach()?;
            let mut pass = seed.take_link(link)?.into_file()?;
            // The kernel breaks off after a million tasks, to be asked again.
            while let Err(error) = io::copy(&mut pass, &mut io::sink()) {
                anyhow::ensure!(error.kind() == io::ErrorKind::WouldBlock, error);
            }
        }
        // A pid may be given to another process later.
        for (pid, _) in &named {
            self.parties()?.remove(pid).ok();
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

pub fn explain(error: &anyhow::Error) -> Collector {
    let unavailable = |reason: &str| Collector::with_reason(THREADS, Status::Unavailable, reason);
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    let denied = causes.any(|cause| cause.raw_os_error() == Some(libc::EPERM));
    if !std::path::Path::new(BTF).exists() {
        unavailable("this kernel has no BTF for eBPF; boot one built with CONFIG_DEBUG_INFO_BTF=y")
    } else if denied && !nix::unistd::geteuid().is_root() {
        unavailable("eBPF needs root; run it with sudo")
    } else if denied {
        unavailable("eBPF is forbidden here; it needs CAP_BPF and CAP_PERFMON, and no kernel lockdown")
    } else if procfs::KernelVersion::current().is_ok_and(|kernel| (kernel.major, kernel.minor) < (5, 15)) {
        unavailable("this kernel lacks eBPF features that came with Linux 5.15; boot a newer one")
    } else {
        // A verifier's log ends with its complaint, and four lines of statistics.
        let text = format!("{error:#}");
        let lines: Vec<_> = text.lines().collect();
        let ending = lines[lines.len().saturating_sub(6).max(1).min(lines.len())..].join("; ");
        Collector::with_reason(THREADS, Status::Failed, format!("{} {ending}", lines.first().unwrap_or(&"")))
    }
}
