//! The documents of fio's `--output-format=json`.

use super::group::{Direction, Job};
use serde_json::Value;

/// Each job's statistics, with what gives the values of its options.
pub fn jobs<'a>(document: &'a Value) -> impl Iterator<Item = (Job, impl Fn(&str) -> Option<&'a str>)> {
    let figure = |value: &Value| value.as_f64().filter(|figure| (0.0..1e18).contains(figure));
    document["jobs"].as_array().into_iter().flatten().map(move |job| {
        let option =
            move |name: &str| job["job options"][name].as_str().or(document["global options"][name].as_str());
        let direction = |name: &'static str| {
            let (figures, seconds) = (&job[name], figure(&job[name]["runtime"])? / 1e3);
            let listed =
                ["clat_ns", "lat_ns"].into_iter().find_map(|key| figures[key]["percentile"].as_object());
            let pair = |(which, ns): (&String, &Value)| Some((which.parse().ok()?, figure(ns)? / 1e3));
            Some(Direction {
                name,
                ops: (figure(&figures["iops"])? * seconds).round(),
                seconds,
                mean_latency_us: figure(&figures["lat_ns"]["mean"]).map(|ns| ns / 1e3),
                percentiles_us: listed.into_iter().flatten().filter_map(pair).collect(),
            })
        };
        let is_grouped = option("group_reporting").is_some_and(|value| value != "0");
        let statistics = Job {
            group: figure(&job["groupid"]).unwrap_or(0.0) as usize,
            count: option("numjobs").filter(|_| is_grouped).and_then(|count| count.parse().ok()).unwrap_or(1),
            has_failed: figure(&job["error"]) > Some(0.0),
            errors: figure(&job["total_err"]),
            directions: ["read", "write", "trim"].into_iter().filter_map(direction).collect(),
        };
        (statistics, option)
    })
}
