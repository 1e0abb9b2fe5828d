//! Loads and attaches the programs.

use super::usercopy;
use anyhow::Context;
use aya::maps::{HashMap, MapData, RingBuf};
use aya::programs::links::FdLink;
use aya::programs::perf_event::{
    PerfEventConfig, PerfEventLink, PerfEventLinkId, PerfEventScope, SamplePolicy, SoftwareEvent,
};
use aya::programs::{BtfTracePoint, Iter, PerfEvent, Program, ProgramError, RawTracePoint};
use aya::{Btf, Ebpf, EbpfLoader, VerifierLogLevel};
use hostprof_bpf::sched::{
    MOST_SCRATCHES, OBJECT, PARTY_CLIENT, PARTY_NONE, PARTY_TARGET, ROOMY_CPUS, ROWS, SHARD_ROWS, SHARDS,
    first_row,
};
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

/// A stall is seen within two of these. Not round, so as not to beat with timers.
const WATCH_PERIOD_NS: u64 = 4_130_000;

/// The programs that are detached between slices. The others run seldom, and stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Switches,
    Wakes,
    /// For syncs and io_uring.
    Probes,
}

/// Tracepoints that a kernel may lack: it was built without the feature or the file system.
const OPTIONAL: [(&str, &[&str]); 4] = [
    ("on_stall_end", &["mm_compaction_end", "mm_vmscan_direct_reclaim_end", "mm_vmscan_memcg_reclaim_end"]),
    ("on_compaction", &["mm_compaction_begin"]),
    ("on_reclaim", &["mm_vmscan_direct_reclaim_begin", "mm_vmscan_memcg_reclaim_begin"]),
    ("on_address_chosen", &["vm_unmapped_area"]),
];
const PROBES: [(&str, &[&str]); 3] = [
    ("on_sync_call", &["ext4_sync_file_enter", "xfs_file_fsync", "btrfs_sync_file"]),
    ("on_ring_submit", &["io_uring_submit_req", "io_uring_submit_sqe"]),
    ("on_ring_complete", &["io_uring_complete"]),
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
    /// The ticks a second of each of those.
    pub timer_rate: f64,
    watch: Option<PerfEventLinkId>,
    /// By group. Dropping a link detaches its program.
    links: [Option<Vec<FdLink>>; 3],
    lasting: Vec<FdLink>,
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
            .map_max_entries("scratches", (2 * cpus).min(MOST_SCRATCHES as u32))
            .map_max_entries("details", (shards(cpus as usize) * SHARD_ROWS) as u32)
            .map_max_entries("meters", cpus)
            .load(OBJECT)?;
        for (name, program) in ebpf.programs_mut() {
            match program {
                Program::BtfTracePoint(program) => program.load(name.trim_start_matches("on_"), &btf),
                Program::Iter(program) => {
                    program.load(if name.starts_with("seed_") { "task_file" } else { "task" }, &btf)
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
            timer_rate: 0.0,
            watch: None,
            links: Default::default(),
            lasting: Vec::new(),
        })
    }

    pub fn attach(&mut self) -> anyhow::Result<()> {
        for name in
            ["on_task_newtask", "on_sched_process_exec", "on_sched_process_exit", "on_sched_process_free"]
        {
            self.program::<BtfTracePoint>(name)?.attach()?;
        }
        self.lasting = self.attach_where_possible(&OPTIONAL)?;
        for group in [Group::Switches, Group::Wakes, Group::Probes] {
            self.set(group, true)?;
        }
        if self.statements {
            self.program::<RawTracePoint>("on_connection_state")?.attach("inet_sock_set_state")?;
            self.iterate("seed_connectors")?;
        }
        Ok(())
    }

    fn attach_where_possible(&mut self, programs: &[(&str, &[&str])]) -> anyhow::Result<Vec<FdLink>> {
        let mut links = Vec::new();
        for (name, tracepoints) in programs {
            let program = self.program::<RawTracePoint>(name)?;
            for tracepoint in *tracepoints {
                match program.attach(tracepoint) {
                    Err(ProgramError::SyscallError(call))
                        if call.io_error.kind() == io::ErrorKind::NotFound => {}
                    link => links.push(program.take_link(link?)?.into()),
                }
            }
        }
        Ok(links)
    }

    pub fn is_attached(&self, group: Group) -> bool {
        self.links[group as usize].is_some()
    }

    /// Returns the number of tracepoints that it changed.
    pub fn set(&mut self, group: Group, is_attached: bool) -> anyhow::Result<u64> {
        if !is_attached || self.is_attached(group) {
            return Ok(self.links[group as usize]
                .take_if(|_| !is_attached)
                .map_or(0, |links| links.len() as u64));
        }
        let links = if group == Group::Probes {
            self.attach_where_possible(&PROBES)?
        } else {
            let name = if group == Group::Switches { "on_sched_switch" } else { "on_sched_waking" };
            let program = self.program::<BtfTracePoint>(name)?;
            let link = program.attach()?;
            vec![program.take_link(link)?.into()]
        };
        Ok(self.links[group as usize].insert(links).len() as u64)
    }

    /// Starts or stops looking for stalls. Where perf events are forbidden, only slices find them.
    pub fn watch(&mut self, is_on: bool) -> anyhow::Result<()> {
        if let Some(timer) = self.watch.take_if(|_| !is_on) {
            self.program::<PerfEvent>("on_watch")?.detach(timer)?;
        }
        if is_on && self.watch.is_none() {
            let online = aya::util::online_cpus().map_err(|(_, error)| error)?;
            self.watch = self.start_timer("on_watch", online[0], WATCH_PERIOD_NS).ok();
        }
        Ok(())
    }

    fn start_timer(&mut self, name: &str, cpu: u32, period_ns: u64) -> anyhow::Result<PerfEventLinkId> {
        Ok(self.program::<PerfEvent>(name)?.attach(
            PerfEventConfig::Software(SoftwareEvent::CpuClock),
            PerfEventScope::AllProcessesOneCpu { cpu },
            SamplePolicy::Period(period_ns),
            false,
        )?)
    }

    /// Reads the statements of quiet sessions between slices, for as long as the link is kept.
    pub fn follow_sessions(&mut self, scope: PerfEventScope) -> anyhow::Result<PerfEventLink> {
        let program = self.program::<PerfEvent>("on_untraced_switch")?;
        let link = program.attach(
            PerfEventConfig::Software(SoftwareEvent::ContextSwitches),
            scope,
            SamplePolicy::Period(1),
            false,
        )?;
        Ok(program.take_link(link)?)
    }

    /// The same on each CPU where that works, unless statements are off.
    pub fn follow_all_sessions(&mut self) -> Vec<PerfEventLink> {
        let online = aya::util::online_cpus().ok().filter(|_| self.statements).unwrap_or_default();
        online
            .into_iter()
            .flat_map(|cpu| self.follow_sessions(PerfEventScope::AllProcessesOneCpu { cpu }))
            .collect()
    }

    pub fn take_alarms(&mut self) -> anyhow::Result<RingBuf<MapData>> {
        Ok(self.ebpf.take_map("alarms").context("no ring of alarms")?.try_into()?)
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
        // A timer and an event for switches, each with its link.
        crate::descriptors::make_room(4 * online.len());
        for cpu in online {
            let timer = self.start_timer("on_cpu_sample", cpu, (1e9 / self.timer_rate) as u64)?;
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

    pub fn iterate(&mut self, name: &str) -> anyhow::Result<()> {
        let iterator = self.program::<Iter>(name)?;
        let link = iterator.attach()?;
        let mut pass = iterator.take_link(link)?.into_file()?;
        // The kernel breaks off after a million objects, to be asked again.
        while let Err(error) = io::copy(&mut pass, &mut io::sink()) {
            anyhow::ensure!(error.kind() == io::ErrorKind::WouldBlock, error);
        }
        Ok(())
    }

    fn parties(&mut self) -> anyhow::Result<HashMap<&mut MapData, u32, u8>> {
        Ok(self.ebpf.map_mut("parties").context("no map of parties")?.try_into()?)
    }

    fn program<'a, P>(&'a mut self, name: &str) -> anyhow::Result<&'a mut P>
    where
        &'a mut P: TryFrom<&'a mut Program, Error = ProgramError>,
    {
        Ok(self.ebpf.program_mut(name).with_context(|| format!("no program {name}"))?.try_into()?)
    }
}

/// How many copies of the sites' details there are, as in `detail_of`.
pub fn shards(cpus: usize) -> usize {
    cpus.div_ceil(2).min(SHARDS)
}

/// Each costs memory, and a small virtual machine may declare hundreds that could be plugged in.
fn cpus_to_allow_for() -> anyhow::Result<u32> {
    let possible = aya::util::nr_cpus().map_err(|(_, error)| error)?.get();
    let present = std::fs::read_to_string("/sys/devices/system/cpu/present")?;
    let highest: u32 = present.trim().rsplit([',', '-']).next().unwrap_or_default().parse()?;
    Ok(possible.min(2 * (highest + 1)))
}
