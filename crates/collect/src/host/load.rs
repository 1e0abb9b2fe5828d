//! The load generator's own CPU time, to tell when it and not the target is the limit.

use super::source::{Outcome, Source, Tick, metrics};
use super::tree::Tree;

metrics! {
    CPU = counter("load.cpu", "µs", "CPU time of the load command, where hostprof started it.");
    THREADS = gauge("load.threads", "threads", "Threads of the load command.");
}

pub struct Load(pub Tree);

impl Source for Load {
    fn read(&mut self, tick: &mut Tick) -> Outcome {
        self.0.update(tick.buffer);
        let [user, system, ..] = self.0.used;
        if !self.0.members.is_empty() {
            tick.out.value(&CPU, "", user + system);
        }
        if !self.0.has_exited() {
            tick.out.value(&THREADS, "", self.0.threads());
        }
        Ok(())
    }
}
