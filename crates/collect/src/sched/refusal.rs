//! Says why eBPF programs could not be loaded.

use hostprof_recording::{Collector, Status};
use std::io;

/// The name of the collector of thread time.
pub const THREADS: &str = "threads";

const BTF: &str = "/sys/kernel/btf/vmlinux";
/// Of those that the programs cannot do without, as BTF names it.
const NEWEST_HELPER: &[u8] = b"BPF_FUNC_task_pt_regs";
/// A verifier's log ends with its complaint and its statistics.
const LAST_LINES: usize = 20;

struct Host {
    has_btf: bool,
    /// Found by looking, since distributions carry features back to kernels with older numbers.
    has_features: bool,
    is_root: bool,
}

pub fn explain(error: &anyhow::Error) -> Collector {
    let btf = std::fs::read(BTF).ok();
    let mut names = btf.iter().flat_map(|btf| btf.split(|byte| *byte == 0));
    let has_features = btf.is_none() || names.any(|name| name == NEWEST_HELPER);
    let has_btf = std::path::Path::new(BTF).exists();
    explain_on(&Host { has_btf, has_features, is_root: nix::unistd::geteuid().is_root() }, error)
}

fn explain_on(host: &Host, error: &anyhow::Error) -> Collector {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    let denied = causes.any(|cause| cause.raw_os_error() == Some(libc::EPERM));
    let cause = on_one_line(&format!("{error:#}"));
    let reason = if !host.has_btf {
        "this kernel has no BTF for eBPF; boot one built with CONFIG_DEBUG_INFO_BTF=y".into()
    } else if denied && !host.is_root {
        "eBPF needs root; run it with sudo".into()
    } else if denied {
        format!("eBPF is forbidden here; it needs CAP_BPF and CAP_PERFMON, and no kernel lockdown ({cause})")
    } else if !host.has_features {
        format!("this kernel lacks eBPF features that came with Linux 5.15; boot a newer one ({cause})")
    } else {
        return Collector::with_reason(THREADS, Status::Failed, cause);
    };
    Collector::with_reason(THREADS, Status::Unavailable, reason)
}

fn on_one_line(text: &str) -> String {
    let mut lines = Vec::from_iter(text.lines());
    lines.drain(lines.len().min(1)..lines.len().saturating_sub(LAST_LINES).max(lines.len().min(1)));
    lines.join("; ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_keeps_its_own_cause_and_the_end_of_the_verifiers_log() {
        let log =
            format!("refused on_sched_switch\n{}R3 invalid mem access\nprocessed 9", "1: r1\n".repeat(99));
        let error = anyhow::Error::from(io::Error::from_raw_os_error(libc::EACCES)).context(log);
        for has_features in [true, false] {
            let collector = explain_on(&Host { has_btf: true, has_features, is_root: true }, &error);
            let reason = collector.reason.unwrap();
            assert!(reason.contains("refused on_sched_switch") && reason.contains("R3 invalid mem access"));
            assert_eq!(reason.contains("boot a newer one"), !has_features);
            assert!(reason.len() < 400, "{reason}");
        }
    }
}
