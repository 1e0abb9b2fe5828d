//! The kernel, the processors, huge pages and sysctls.

use super::values::Values;
use crate::host::files::{self, Root, field};
use crate::host::huge_pages::{self, HUGETLB, THP, size_name};
use crate::host::network::namespace;
use std::collections::BTreeSet;

const SYSCTLS: &str = "
    vm.swappiness vm.dirty_ratio vm.dirty_background_ratio vm.dirty_bytes vm.dirty_background_bytes
    vm.dirty_expire_centisecs vm.dirty_writeback_centisecs vm.overcommit_memory vm.zone_reclaim_mode
    vm.min_free_kbytes vm.watermark_scale_factor vm.watermark_boost_factor vm.compaction_proactiveness
    vm.vfs_cache_pressure vm.max_map_count
    kernel.numa_balancing kernel.sched_autogroup_enabled kernel.sched_migration_cost_ns
    kernel.sched_min_granularity_ns kernel.sched_wakeup_granularity_ns kernel.sched_latency_ns
    kernel.sched_cfs_bandwidth_slice_us kernel.sched_schedstats kernel.task_delayacct kernel.timer_migration
    kernel.io_uring_disabled fs.aio-max-nr
    net.core.somaxconn net.core.netdev_max_backlog net.core.rmem_max net.core.wmem_max net.core.busy_poll
    net.core.busy_read net.core.default_qdisc net.ipv4.tcp_rmem net.ipv4.tcp_wmem net.ipv4.tcp_congestion_control
    net.ipv4.tcp_max_syn_backlog net.ipv4.tcp_tw_reuse net.ipv4.tcp_slow_start_after_idle
    net.ipv4.tcp_autocorking net.ipv4.ip_local_port_range";

/// Only these boot parameters are kept: the others name disks and hosts, and can hold secrets.
const BOOT_PARAMETERS: &str = "
    mitigations nopti pti nospectre_v1 nospectre_v2 spectre_v2 spectre_bhi retbleed spec_store_bypass_disable nosmt
    isolcpus nohz nohz_full rcu_nocbs preempt idle intel_idle.max_cstate processor.max_cstate intel_pstate
    amd_pstate iommu intel_iommu amd_iommu default_hugepagesz init_on_alloc init_on_free audit";

const THP_FILES: &str = "
    enabled defrag shmem_enabled shrink_underused khugepaged/defrag khugepaged/pages_to_scan
    khugepaged/scan_sleep_millisecs khugepaged/alloc_sleep_millisecs khugepaged/max_ptes_none";

const CPU: &str = "sys/devices/system/cpu";

pub fn read(root: &Root, target: Option<u32>, values: &mut Values) {
    values.set("kernel.release", root.text("proc/sys/kernel/osrelease"));
    values.set(
        "kernel.clocksource",
        root.text("sys/devices/system/clocksource/clocksource0/current_clocksource"),
    );
    values.set("kernel.sched_ext", root.text("sys/kernel/sched_ext/root/ops"));
    for word in root.text("proc/cmdline").unwrap_or_default().split(' ').take_while(|word| *word != "--") {
        let (name, value) = word.split_once('=').unwrap_or((word, "set"));
        if BOOT_PARAMETERS.split_whitespace().any(|listed| listed == name) {
            values.set(format!("kernel.boot.{name}"), Some(value));
        }
    }
    let mut read_sysctls = |of_network: bool| {
        for name in SYSCTLS.split_whitespace().filter(|name| name.starts_with("net.") == of_network) {
            values.set(format!("sysctl.{name}"), root.text(format!("proc/sys/{}", name.replace('.', "/"))));
        }
    };
    read_sysctls(false);
    // Where we may not enter the target's namespace, its values are unknown: ours are not its.
    let _ = namespace::inside(root, target, || read_sysctls(true));
    read_processors(root, values);
    read_memory(root, values);
}

fn read_processors(root: &Root, values: &mut Values) {
    let cpuinfo = crate::host::process::first_cpuinfo(root);
    let part = || {
        Some(format!(
            "implementer {} part {}",
            field(&cpuinfo, "CPU implementer")?,
            field(&cpuinfo, "CPU part")?
        ))
    };
    values.set("cpu.model", field(&cpuinfo, "model name").map(String::from).or_else(part));
    values.set("cpu.microcode", field(&cpuinfo, "microcode"));
    for (name, file) in [
        ("online", "online"),
        ("smt", "smt/control"),
        ("boost", "cpufreq/boost"),
        ("no_turbo", "intel_pstate/no_turbo"),
        ("idle_driver", "cpuidle/current_driver"),
        ("energy_preference", "cpu0/cpufreq/energy_performance_preference"),
        ("max_khz", "cpu0/cpufreq/scaling_max_freq"),
    ] {
        values.set(format!("cpu.{name}"), root.text(format!("{CPU}/{file}")));
    }
    let policies = files::names(root.path(format!("{CPU}/cpufreq"))).into_iter();
    let governors: BTreeSet<_> =
        policies.filter_map(|policy| root.text(format!("{CPU}/cpufreq/{policy}/scaling_governor"))).collect();
    values.set("cpu.governor", governors.into_iter().reduce(|all, next| all + ", " + &next));
    for name in files::names(root.path(format!("{CPU}/vulnerabilities"))) {
        let state = root.text(format!("{CPU}/vulnerabilities/{name}"));
        values.set(format!("cpu.mitigation.{name}"), state.filter(|state| state != "Not affected"));
    }
    let is_guest = field(&cpuinfo, "flags").map(|flags| flags.split(' ').any(|flag| flag == "hypervisor"));
    values.set("host.virtual", is_guest.map(|is_guest| if is_guest { "yes" } else { "no" }));
    values.set(
        "host.vendor",
        root.text("sys/class/dmi/id/sys_vendor").or_else(|| root.text("sys/hypervisor/type")),
    );
    values.set("host.product", root.text("sys/class/dmi/id/product_name"));
}

fn read_memory(root: &Root, values: &mut Values) {
    let [total, swap] =
        files::lookup(&root.text("proc/meminfo").unwrap_or_default(), ["MemTotal", "SwapTotal"]);
    // What the kernel keeps for itself varies a little from boot to boot.
    let gigabytes = |kib: u64| format!("{:.1} GiB", kib as f64 / f64::from(1 << 20));
    values.set("memory.total", total.map(gigabytes));
    values.set("memory.swap", swap.map(gigabytes));
    values.set("memory.numa_nodes", root.text("sys/devices/system/node/online"));
    values.set("memory.multigen_lru", root.text("sys/kernel/mm/lru_gen/enabled"));
    for file in THP_FILES.split_whitespace() {
        values.set_choice(format!("thp.{}", file.replace('/', ".")), root.text(format!("{THP}/{file}")));
    }
    for (kib, directory) in huge_pages::sizes(root, THP) {
        values
            .set_choice(format!("thp.{}.enabled", size_name(kib)), root.text(format!("{directory}/enabled")));
    }
    for (kib, directory) in huge_pages::sizes(root, HUGETLB) {
        values
            .set(format!("hugetlb.{}.pages", size_name(kib)), root.text(format!("{directory}/nr_hugepages")));
    }
}
