//! Records a directory that imitates `/proc` and `/sys`, a second to a tick.

use crate::rig::Rig;
use hostprof_collect::host::{Host, Options};
use hostprof_recording::{Encoder, End, EndReason, Entry, Header, Readings, Writer};
use serde_json::Value;

pub type Files<'a> = &'a [(&'a str, &'a str)];

pub struct Imitation {
    rig: Rig,
    host: Host,
    encoder: Encoder,
    entries: Vec<Entry>,
    at_us: u64,
}

impl Imitation {
    pub fn start(files: Files) -> Self {
        let rig = Rig::new();
        write(&rig, files);
        let mut host =
            Host::new(&[], Options { root: rig.path("root"), bpf: false, ..Options::default() }).unwrap();
        Self { entries: host.start(), rig, host, encoder: Encoder::default(), at_us: 0 }
    }

    /// The files as they are a second later.
    pub fn tick(&mut self, files: Files) {
        write(&self.rig, files);
        self.at_us += 1_000_000;
        let mut readings = Readings::default();
        self.entries.extend(self.host.read(self.at_us, &mut readings));
        self.entries.extend(self.encoder.tick(self.at_us, &readings, None));
    }

    /// Records one file's states, and returns the report.
    pub fn of_file(path: &str, states: &[impl AsRef<str>]) -> Value {
        let mut imitation = Self::start(&[(path, states[0].as_ref())]);
        states[1..].iter().for_each(|state| imitation.tick(&[(path, state.as_ref())]));
        imitation.report()
    }

    pub fn report(mut self) -> Value {
        self.entries.extend(self.host.finish(self.at_us));
        save(&self.rig, "recording", self.entries);
        self.rig.report("recording")
    }
}

pub fn save(rig: &Rig, name: &str, mut entries: Vec<Entry>) {
    entries.push(Entry::End(End { reason: EndReason::DurationPassed }));
    let header = Header { interval_us: 1_000_000, ..Header::default() };
    Writer::new(std::fs::File::create(rig.path(name)).unwrap(), &header).unwrap().append(&entries).unwrap();
}

fn write(rig: &Rig, files: Files) {
    for (name, text) in files {
        let path = rig.path("root").join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
}
