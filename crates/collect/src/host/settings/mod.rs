//! The settings of the host, of the target's storage and of the target, as names and values.

mod host;
mod storage;
mod target;
mod values;

use super::files::Root;
use super::source::Pace;
use super::storage::Storage;
use super::tree::Tree;
use hostprof_recording::{Entry, Settings};
use std::collections::BTreeMap;
use values::Values;

/// Tells the recording each setting once, and again when it changes.
pub struct Watcher {
    recorded: BTreeMap<String, String>,
    pub storage: Storage,
    /// False until the recording starts, since the target may still be the shell that will execute it.
    pub reads_target: bool,
    host_pace: Pace,
    target_pace: Pace,
    storage_pace: Pace,
}

impl Watcher {
    pub fn new() -> Self {
        Self {
            recorded: BTreeMap::new(),
            storage: Storage::default(),
            reads_target: false,
            host_pace: Pace::steady(300),
            target_pace: Pace::seconds(60),
            storage_pace: Pace::seconds(60),
        }
    }

    /// What has changed, of the settings that are due to be read, or of all if `is_last`.
    pub fn changes(&mut self, root: &Root, tree: &Tree, at_us: u64, is_last: bool) -> Vec<Entry> {
        let mut values = Values::default();
        let mut entries = Vec::new();
        let run = |pace: &mut Pace, read: &mut dyn FnMut()| {
            if is_last { read() } else { pace.run(read).unwrap_or(()) }
        };
        // The namespace of a target that has exited has gone with it.
        let network_of = tree.main().or(tree.first());
        run(&mut self.host_pace, &mut || host::read(root, network_of, &mut values));
        run(&mut self.storage_pace, &mut || {
            entries.extend(self.storage.survey(root, tree).into_iter().map(Entry::Device));
            storage::read(root, &self.storage, &mut values);
        });
        if let Some(pid) = tree.main().filter(|_| self.reads_target) {
            run(&mut self.target_pace, &mut || target::read(root, pid, &mut values));
        }
        let mut values = values.0;
        values.retain(|name, value| self.recorded.get(name) != Some(value));
        if !values.is_empty() {
            self.recorded.extend(values.clone());
            entries.push(Entry::Settings(Settings { at_us, values }));
        }
        entries
    }
}
