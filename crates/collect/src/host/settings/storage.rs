//! The file systems and devices that hold the target's data and log.

use super::values::Values;
use crate::host::files::Root;
use crate::host::storage::Storage;
use hostprof_known::harmless;
use std::collections::BTreeSet;

const QUEUE_FILES: [&str; 7] =
    ["scheduler", "write_cache", "read_ahead_kb", "nr_requests", "rotational", "wbt_lat_usec", "iostats"];
/// Mount options whose values are harmless, besides those whose names say so.
const TUNING: &str = "
    acdirmax acdirmin acregmax acregmin actimeo allocsize barrier cache commit compress compress-force dax data
    discard errors huge index local_lock logbsize logbufs lookupcache mode nconnect nr_inodes proto redirect_dir
    resgid resuid retrans rsize sec space_cache stripe sunit swidth timeo uid gid uuid vers wsize xino";
/// Options that name a directory, an account or a peer, and tune nothing.
const NOT_TUNING: &[&str] =
    &["dir", "addr", "user", "name", "domain", "context", "subvol", "secret", "key", "pass"];

/// The settings are named by what a device holds and not by the device, so that two hosts can be compared.
pub fn read(root: &Root, storage: &Storage, values: &mut Values) {
    for (role, places) in &storage.places {
        let mut set = |name: &str, all: BTreeSet<String>| {
            values.set(
                format!("storage.{role}.{name}"),
                all.into_iter().reduce(|all, next| all + "; " + &next),
            );
        };
        set("filesystem", places.iter().map(|(mount, _)| mount.filesystem.clone()).collect());
        set("mount_options", places.iter().map(|(mount, _)| tuning(&mount.options)).collect());
        let top: Vec<String> = places.iter().flat_map(|(_, disks)| disks.clone()).collect();
        set("device", top.iter().cloned().collect());
        let holding = storage.devices.values().filter(|device| device.holds.iter().any(|held| held == role));
        let bottom: Vec<String> =
            holding.filter(|device| device.lower.is_empty()).map(|device| device.name.clone()).collect();

        let read = |disks: &[String], file: &str| {
            let texts = disks
                .iter()
                .filter_map(|disk| root.text(format!("sys/class/block/{}/{file}", disk.replace('/', "!"))));
            texts.map(|text| super::values::chosen(&text).to_owned()).collect()
        };
        set("model", read(&bottom, "device/model"));
        for file in QUEUE_FILES {
            // Read-ahead happens above the top device; the rest, at the bottom.
            set(file, read(if file == "read_ahead_kb" { &top } else { &bottom }, &format!("queue/{file}")));
        }
    }
}

fn tuning(options: &[String]) -> String {
    let kept = options.iter().filter_map(|option| match option.split_once('=') {
        Some((name, _)) if NOT_TUNING.iter().any(|part| name.contains(part)) => None,
        Some((name, value)) if !TUNING.split_whitespace().any(|listed| listed == name) => {
            Some(format!("{name}={}", harmless::variable(name, value)))
        }
        _ => Some(option.clone()),
    });
    kept.collect::<Vec<_>>().join(",")
}
