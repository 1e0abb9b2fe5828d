//! The gzipped protocol buffer that `go tool pprof`, Pyroscope and Parca read.

use super::stacks::Stacks;
use crate::printable;
use crate::views::StackFilter;
use flate2::{Compression, write::GzEncoder};
use hostprof_analyze::threads::Role;
use prost::Message;
use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

// The fields of pprof's profile.proto that we fill. Strings are places in `strings`.
#[derive(Message)]
struct Pprof {
    #[prost(message, repeated, tag = "1")]
    sample_types: Vec<Pair>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Pair>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
    #[prost(int64, tag = "9")]
    time_nanos: i64,
    #[prost(int64, tag = "10")]
    duration_nanos: i64,
    #[prost(message, optional, tag = "11")]
    period_type: Option<Pair>,
    #[prost(int64, tag = "12")]
    period: i64,
    #[prost(uint64, tag = "14")]
    default_sample_type: u64,
}

/// A value's type and unit, a label's key and text, a function's id and name, or a line's function.
#[derive(Clone, Copy, Message)]
struct Pair(#[prost(uint64, tag = "1")] u64, #[prost(uint64, tag = "2")] u64);

#[derive(Message)]
struct Sample {
    #[prost(uint64, repeated, tag = "1")]
    locations: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    values: Vec<i64>,
    #[prost(message, repeated, tag = "3")]
    labels: Vec<Pair>,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(message, repeated, tag = "4")]
    lines: Vec<Pair>,
}

/// Every sample has its class and statement, and a wait its role and its lock or file, as labels.
pub fn pprof(stacks: &Stacks, started_unix_us: Option<i64>) -> io::Result<Vec<u8>> {
    let mut strings = vec![String::new()];
    let mut places = HashMap::from([("", 0)]);
    let mut string = |text| {
        *places.entry(text).or_insert_with(|| {
            strings.push(printable(text));
            strings.len() as u64 - 1
        })
    };
    let time =
        Pair(string(if stacks.filter == StackFilter::Cpu { "cpu" } else { "wall" }), string("nanoseconds"));
    let mut pprof = Pprof {
        sample_types: vec![Pair(string("waits"), string("count")), time],
        default_sample_type: time.0,
        period_type: Some(time),
        period: 1,
        time_nanos: started_unix_us.unwrap_or(0).saturating_mul(1000),
        duration_nanos: (stacks.parts.first().map_or(0.0, |(_, part)| part.seconds) * 1e9) as i64,
        ..Pprof::default()
    };
    // From a function's name to its id, which is also that of its one location.
    let mut ids = BTreeMap::new();
    for (statement, sampled) in stacks.iter() {
        let role = sampled.wait.map(|wait| if wait.role == Role::Request { "request" } else { "background" });
        let labels = [
            ("class", Some(sampled.class.name())),
            ("statement", statement),
            ("role", role),
            ("lock", sampled.wait.and_then(|wait| wait.lock.as_deref())),
            ("file", sampled.wait.and_then(|wait| wait.file.as_deref())),
        ];
        let labels =
            labels.into_iter().filter_map(|(key, text)| Some(Pair(string(key), string(text?)))).collect();
        let root = statement.filter(|_| stacks.rooted_in_statements);
        let locations = sampled.functions().chain(root).map(|function| {
            let next = ids.len() as u64 + 1;
            *ids.entry(string(function)).or_insert(next)
        });
        let values =
            vec![sampled.wait.map_or(0, |wait| wait.count as i64), (sampled.seconds * 1e9).round() as i64];
        pprof.samples.push(Sample { locations: locations.collect(), values, labels });
    }
    pprof.functions = ids.iter().map(|(name, id)| Pair(*id, *name)).collect();
    pprof.locations = ids.values().map(|id| Location { id: *id, lines: vec![Pair(*id, 0)] }).collect();
    pprof.strings = strings;
    let mut zipped = GzEncoder::new(Vec::new(), Compression::default());
    zipped.write_all(&pprof.encode_to_vec())?;
    zipped.finish()
}
