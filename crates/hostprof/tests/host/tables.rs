//! Collectors with room for only so many things keep the heaviest, and say so.

use crate::imitated::Imitation;
use crate::rig::{assert_says, figure};

#[test]
fn a_busy_interface_that_comes_after_many_quiet_ones_is_recorded() {
    let state = |second: u64| {
        let line = |name: String, bytes| format!("{name}: {bytes} 0 0 0 0 0 0 0 {bytes} 0 0 0 0 0 0 0\n");
        let quiet = (0..40).map(|number| line(format!("veth{number}"), second * 100));
        String::from_iter(quiet.chain([line("wan".into(), second.saturating_sub(2) << 20)]))
    };
    let report = Imitation::of_file("proc/self/net/dev", &[0, 1, 2, 3, 4].map(state));
    assert_eq!(figure(&report, "net.sent.wan"), 512.0);
    assert_says(&report["notices"], "Only the 32 busiest interfaces");
}
