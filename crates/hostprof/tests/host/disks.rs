//! The disk table against iostat, and latencies against fio, on a loop device that nothing else uses.

use crate::rig::{Rig, assert_near, list, number};
use hostprof_analyze::host::IOSTAT_COLUMNS;
use hostprof_recording::Histogram;
use std::process::Stdio;

struct Loop<'a> {
    rig: &'a Rig,
    name: String,
}

impl<'a> Loop<'a> {
    fn new(rig: &'a Rig) -> Self {
        let path =
            rig.shell("head -c 64M /dev/zero > disk; sync disk; losetup --find --show --direct-io=on disk");
        // Where udev runs, it reads each new device.
        rig.shell("udevadm settle || true");
        Self { rig, name: path.trim().trim_start_matches("/dev/").into() }
    }

    fn fio(&self, options: &str) -> String {
        let common = "--name=load --ioengine=libaio --direct=1 --time_based --output-format=json";
        format!("nice -n -20 fio {common} --filename=/dev/{} {options}", self.name)
    }
}

impl Drop for Loop<'_> {
    fn drop(&mut self) {
        let _ = self.rig.command(&format!("losetup --detach /dev/{}", self.name)).status();
    }
}

#[test]
#[ignore = "needs root, fio and sysstat"]
fn every_column_agrees_with_iostat() {
    let rig = Rig::new();
    let device = Loop::new(&rig);
    // Both windows are 6 s long and hold all of the load.
    let recorder = rig.record("recording", "--no-bpf --duration 6s");
    let iostat = format!("exec nice -n -20 iostat -dxy -o JSON {} 6 1", device.name);
    let iostat = rig.command(&iostat).stdout(Stdio::piped()).spawn().unwrap();
    recorder.await_ticks(1);
    rig.shell(
        &device
            .fio("--rw=rw --bssplit=4k/70:64k/30 --iodepth=16 --iodepth_batch=8 --fsync=64 --runtime=1500ms"),
    );
    rig.shell(&format!("blkdiscard --force --step 1M /dev/{}", device.name));
    let iostat: serde_json::Value =
        serde_json::from_slice(&iostat.wait_with_output().unwrap().stdout).unwrap();
    let expected = &iostat["sysstat"]["hosts"][0]["statistics"][0]["disk"][0];
    let found = &recorder.finish()["disks"][&device.name];
    for column in IOSTAT_COLUMNS {
        let name = column.trim_start_matches('%');
        assert_near(column, number(&found[column]), number(&expected[name]), 0.05, 0.005);
    }
    assert!(["r/s", "w/s", "d/s", "f/s"].iter().all(|column| number(&found[column]) > 0.0), "{found}");
}

#[test]
#[ignore = "needs root and fio"]
fn latency_percentiles_agree_with_fio() {
    let rig = Rig::new();
    let device = Loop::new(&rig);
    let recorder = rig.record("recording", "");
    let options = "--rw=randrw --bs=512k --iodepth=2 --runtime=2 --lat_percentiles=1 --percentile_list=50:99";
    let fio = rig.json(&device.fio(options));
    let report = recorder.interrupt();
    for kind in ["read", "write"] {
        let job = &list(&fio["jobs"]).next().unwrap()[kind];
        let found = &report["disks"][&device.name]["latency"][kind];
        assert_near("requests", number(&found["count"]), number(&job["total_ios"]), 0.01, 0.0);
        // The slowest wake-ups wait for a scheduler's slice or two.
        for (ours, theirs, overhead_ns) in [("p50_ms", "50.000000", 2e5), ("p99_ms", "99.000000", 1e7)] {
            let nanoseconds = [number(&found[ours]) * 1e6, number(&job["lat_ns"]["percentile"][theirs])];
            let [ours, theirs] = nanoseconds.map(|time| Histogram::bucket_of(time as u64));
            println!("{kind}: {nanoseconds:?} ns");
            // fio's clock also runs while it submits a request and while it wakes.
            assert!(
                ours <= theirs + 1 && nanoseconds[1] - nanoseconds[0] <= nanoseconds[1] / 4.0 + overhead_ns
            );
        }
    }
}

#[test]
#[ignore = "needs root and fio"]
fn a_device_with_its_statistics_off_has_no_figures_and_says_why() {
    let rig = Rig::new();
    let device = Loop::new(&rig);
    let reads = device.fio("--rw=randread --rate_iops=600 --runtime=1");
    let switch = |state| rig.shell(&format!("echo {state} > /sys/block/{}/queue/iostats", device.name));
    // These leave their start times in the requests that the next ones reuse.
    rig.shell(&reads);
    switch(0);
    let recorder = rig.record("recording", "--interval 200ms");
    rig.shell(&reads);
    let report = recorder.interrupt();
    switch(1);
    let disk = &report["disks"][&device.name];
    assert!(disk["r/s"].is_null() && disk["latency"]["read"].is_null(), "{disk}");
    // Where the kernel stamps no request at all, nothing shows that the device was used.
    if !disk.is_null() {
        crate::rig::assert_says(&disk["notes"], "queue/iostats is 0");
    }
    crate::rig::assert_says(rig.text("recording"), "queue/iostats is 0");
}
