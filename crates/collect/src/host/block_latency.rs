//! Latency histograms of block devices, and pauses for dirty pages, from eBPF.

use super::disk;
use super::source::{Outcome, Source, Tick};
use super::throttle::Throttle;
use anyhow::Context;
use aya::maps::{PerCpuArray, PerCpuHashMap};
use aya::programs::BtfTracePoint;
use aya::{Btf, Ebpf, EbpfLoader};
use hostprof_bpf::block::{BUCKETS, FIRST_BUCKET, Latencies, OBJECT, Queue};
use hostprof_recording::Metric;
use hostprof_recording::metrics::*;
use hostprof_recording::{Histogram, Value};
use std::collections::HashMap;
use std::time::Duration;

/// The first three are in the order of the eBPF program's kinds of request.
static METRICS: &[&Metric] =
    &[&DISK_READ_LATENCY, &DISK_WRITE_LATENCY, &DISK_FLUSH_LATENCY, &MEMORY_DIRTY_PAUSES];

/// How many requests there were of each of those kinds, timed or not.
static COUNTS: [&Metric; 3] = [&DISK_READS, &DISK_WRITES, &DISK_FLUSHES];

/// Room for the three kinds of request of eight new devices.
const SPARE_ROWS: usize = 24;

type QueueBytes = [u8; size_of::<Queue>()];

pub struct BlockLatency {
    throttle: Throttle,
    cost_ns: u64,
    last: HashMap<QueueBytes, [u32; BUCKETS]>,
    capacity: usize,
    was_full: bool,
    /// None where the kernel's tracepoint for pauses has neither form that we know.
    jiffy: Option<Duration>,
}

/// Loads a `tp_btf` program.
pub fn load<'a>(
    programs: &'a mut Ebpf,
    btf: &Btf,
    name: &str,
    tracepoint: &str,
) -> anyhow::Result<&'a mut BtfTracePoint> {
    let program: &mut BtfTracePoint = programs.program_mut(name).context("no such program")?.try_into()?;
    program.load(tracepoint, btf)?;
    Ok(program)
}

pub fn attach(programs: &mut Ebpf, btf: &Btf, name: &str, tracepoint: &str) -> anyhow::Result<()> {
    load(programs, btf, name, tracepoint)?.attach()?;
    Ok(())
}

impl BlockLatency {
    pub fn attach(btf: &Btf, exact: bool) -> anyhow::Result<Self> {
        // Three kinds of request for each device, and room for devices that come later.
        let devices = super::files::names("/sys/block").len() as u32 + 16;
        let capacity = 3 * devices.min(512);
        let mut programs = EbpfLoader::new().btf(btf).map_max_entries("latencies", capacity).load(OBJECT)?;
        load(&mut programs, btf, "on_complete", "block_rq_complete")?;
        let mut forms = ["on_pause_of_twelve", "on_pause_of_eight"].into_iter();
        let counts_pauses = forms.any(|name| attach(&mut programs, btf, name, "balance_dirty_pages").is_ok());
        let jiffy = nix::time::ClockId::CLOCK_MONOTONIC_COARSE.res()?.into();
        Ok(Self {
            throttle: Throttle::start(programs, "on_complete", |_, _| Ok(()), exact)?,
            cost_ns: 0,
            last: HashMap::new(),
            capacity: capacity as usize,
            was_full: false,
            jiffy: counts_pauses.then_some(jiffy),
        })
    }

    fn read_maps(&mut self, tick: &mut Tick) -> anyhow::Result<()> {
        let mut throttled = self.throttle.lock();
        let usage = throttled.take_usage()?;
        self.cost_ns += usage.cost_ns;
        let map = throttled.programs.map_mut("latencies").context("no map of latencies")?;
        let mut rows = PerCpuHashMap::<_, QueueBytes, [u32; size_of::<Latencies>() / 4]>::try_from(map)?;
        let mut loads = Vec::new();
        for row in rows.iter() {
            let (key, by_cpu) = row?;
            let now = std::array::from_fn(|bucket| {
                by_cpu.iter().fold(0u32, |sum, counts| sum.wrapping_add(counts[bucket]))
            });
            let last = self.last.insert(key, now).unwrap_or([0; BUCKETS]);
            let timed: [u32; BUCKETS] = std::array::from_fn(|bucket| now[bucket].wrapping_sub(last[bucket]));
            let timed_count: f64 = timed.iter().copied().map(f64::from).sum();
            let queue: Queue = bytemuck::pod_read_unaligned(&key);
            let name = std::ffi::CStr::from_bytes_until_nul(&queue.disk)?.to_string_lossy();
            let metric = METRICS[queue.request as usize];
            let scale = match tick.out.readings.get(&COUNTS[queue.request as usize].name, &name) {
                _ if usage.detached.is_zero() || timed_count == 0.0 => 1.0,
                Some(Value::Number(requests)) => (*requests as f64 / timed_count).max(1.0),
                _ => (usage.attached + usage.detached).div_duration_f64(usage.attached),
            };
            let mut events = Histogram::default();
            for (bucket, count) in timed.into_iter().enumerate() {
                events.add(FIRST_BUCKET + bucket, (f64::from(count) * scale).round() as u64);
            }
            loads.push((events.count(), key));
            // With its statistics off, a device's requests keep the start times of earlier ones.
            let gap = match tick.out.readings.get(&DISK_READS.name, &name) {
                Some(Value::Missing(reason)) => Some(reason.clone()),
                _ => (!events.is_empty() && disk::has_statistics_off(tick.root, &name))
                    .then(|| disk::STATISTICS_OFF.into()),
            };
            match gap {
                Some(reason) => tick.out.readings.missing(metric, &name, reason),
                None => tick.out.readings.histogram(metric, &name, events),
            }
        }
        // A crowded table gives up its least used rows, those of removed devices first, to make room.
        let is_full = loads.len() >= self.capacity;
        loads.sort_unstable();
        let crowding = loads.len().saturating_sub(self.capacity - SPARE_ROWS);
        for (_, key) in loads.iter().take(crowding).filter(|(requests, _)| is_full || *requests == 0) {
            rows.remove(key)?;
            self.last.remove(key);
        }
        if is_full && !self.was_full {
            tick.out
                .notice("block_latency", "There are too many devices to time: the least used are left out.");
        }
        self.was_full = is_full;
        let Some(jiffy) = self.jiffy else {
            tick.out.readings.missing(&MEMORY_DIRTY_PAUSES, "", "this kernel does not trace it");
            return Ok(());
        };
        let map = throttled.programs.map("paused_jiffies").context("no map of pauses")?;
        let jiffies: u64 = PerCpuArray::<_, u64>::try_from(map)?.get(&0, 0)?.iter().sum();
        tick.out.total(&MEMORY_DIRTY_PAUSES, "", jiffies * jiffy.as_micros() as u64);
        Ok(())
    }
}

impl Source for BlockLatency {
    fn read(&mut self, tick: &mut Tick) -> Outcome {
        self.read_maps(tick).map_err(|error| format!("cannot read the latencies: {error:#}"))
    }

    fn take_kernel_cost_ns(&mut self) -> u64 {
        std::mem::take(&mut self.cost_ns)
    }
}
