//! The .deb and its service, under a real systemd.

use crate::rig::{ROOT, Rig, assert_says, list};
use hostprof_testbed::guest::{Guest, cache};

#[test]
#[ignore = "slow: needs root, QEMU and micromamba"]
fn the_service_records_mariadb_in_a_guest_and_survives_restarts() {
    let (rig, image) = (Rig::new(), cache().join("debian.ext4"));
    rig.shell(&format!("'{ROOT}/scripts/install-test-system' '{}'", image.display()));
    let guest = Guest::new("6.1").system(image).file(rig.package("amd64")).memory_mb(2048).timeout_s(900);
    let run = guest.run(include_str!("guest/service.sh")).unwrap();
    println!("{}", run.output);

    for name in ["first", "after-restart", "after-kill"] {
        let report: serde_json::Value = serde_json::from_str(&run.text(&format!("{name}.json"))).unwrap();
        for (collector, state) in report["collectors"].as_object().unwrap() {
            let needs_pmu = ["dtlb", "cpu_counters"].contains(&&**collector);
            assert!(needs_pmu || state["status"] == "active", "{name}, {collector}: {state}");
        }
        assert_eq!(report["target"], "mariadbd");
        assert!(report["throughput"]["mean"].as_f64() > Some(0.0));
        assert_eq!(report["settings"]["storage.log.filesystem"], "ext4");
        let frames: Vec<_> = list(&report["waits"]).flat_map(|wait| list(&wait["stack"])).collect();
        assert!(frames.iter().any(|frame| *frame == "do_command"), "{name}: {frames:?}");
        assert!(frames.iter().any(|frame| frame.to_string().contains("ext4")), "{name}: {frames:?}");
    }
    assert_eq!(run.text("verify.txt"), "");
    assert_says(run.text("security.txt"), "OK");
    assert_says(run.text("diff.txt"), "throughput");
}
