//! Which of a log's devices stand in for the database's. A log does not say which lie on which, and
//! layers must not be added, so only whole disks count.

use std::collections::BTreeMap;

/// A disk that moves less than this share of the busiest one's data is the system's.
const LEAST_SHARE: f64 = 0.02;

/// `sectors` holds the data that each device moved.
pub fn stand_ins(sectors: &BTreeMap<&str, f64>) -> Vec<String> {
    let disks = Vec::from_iter(sectors.iter().filter(|(name, _)| is_whole_disk(name)));
    let most = disks.iter().map(|(_, sectors)| **sectors).fold(0.0, f64::max);
    let busiest = sectors.iter().max_by(|a, b| a.1.total_cmp(b.1));
    match busiest {
        // The log lists a volume without the disks under it.
        Some((name, sectors)) if disks.is_empty() || most < LEAST_SHARE * sectors => vec![(*name).into()],
        _ => disks
            .into_iter()
            .filter(|(_, sectors)| **sectors >= LEAST_SHARE * most)
            .map(|(name, _)| (*name).into())
            .collect(),
    }
}

fn is_whole_disk(name: &str) -> bool {
    let shape = String::from_iter(
        name.split(char::is_numeric).filter(|part| !part.is_empty()).map(|part| format!("{part}#")),
    );
    // sar names a device by its numbers. A SCSI disk has 16 of them, and its partitions all but the first.
    let numbers = name
        .strip_prefix("dev")
        .and_then(|it| it.split_once('-'))
        .and_then(|(a, b)| a.parse().ok().zip(b.parse::<u32>().ok()));
    match numbers {
        Some((8 | 65..=71 | 128..=135 | 202 | 254_u32, minor)) => minor % 16 == 0,
        Some((major, _)) => major == 259,
        None if name.ends_with(char::is_numeric) => {
            ["nvme#n#", "mmcblk#", "pmem#", "rbd#", "cciss/c#d#", "cciss!c#d#"].contains(&&*shape)
        }
        None => ["sd", "vd", "xvd", "hd", "fio"]
            .iter()
            .any(|kind| name.strip_prefix(kind).is_some_and(|it| it.len() <= 2)),
    }
}
