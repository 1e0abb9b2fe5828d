//! Which servers and loads some recordings are of.

use crate::host;
use hostprof_recording::Recording;
use std::collections::BTreeSet;

/// Each list has every value once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Setup {
    pub servers: BTreeSet<Server>,
    pub kernels: BTreeSet<String>,
    /// The commands after `--`.
    pub commands: BTreeSet<Vec<String>>,
    /// The tools that reported throughput.
    pub tools: BTreeSet<String>,
    /// Of the recordings and their feeds.
    pub labels: BTreeSet<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Server {
    pub program: String,
    /// As the server gave it. None if it was not asked.
    pub version: Option<String>,
    pub build_id: Option<String>,
}

impl Setup {
    pub fn of<'a>(recordings: impl IntoIterator<Item = &'a Recording>) -> Self {
        let mut setup = Self::default();
        for recording in recordings {
            let mut settings = host::settings(recording);
            let [version, build_id, kernel] =
                ["server.version", "target.build_id", "kernel.release"].map(|name| settings.remove(name));
            setup.servers.extend(recording.header.target.clone().map(|program| Server {
                program,
                version,
                build_id,
            }));
            let labels = recording.feeds.iter().flat_map(|feed| &feed.labels).chain(&recording.header.labels);
            setup.labels.extend(labels.map(|(name, value)| (name.clone(), value.clone())));
            setup.kernels.extend(kernel);
            setup.commands.extend(Some(recording.header.command.clone()).filter(|words| !words.is_empty()));
            setup.tools.extend(recording.feeds.iter().map(|feed| feed.tool.clone()));
        }
        setup
    }
}
