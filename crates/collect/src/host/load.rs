//! The load generator's own CPU time, to tell when it and not the target is the limit.

use super::source::{Outcome, Source, Tick};
use super::tree::Tree;
use hostprof_recording::metrics::*;

pub struct LoadGenerator(pub Tree);

impl Source for LoadGenerator {
    fn read(&mut self, tick: &mut Tick) -> Outcome {
        self.0.update(tick.buffer);
        let [user, system, ..] = self.0.used;
        if !self.0.members.is_empty() {
            tick.out.value(&LOAD_CPU, "", user + system);
        }
        if !self.0.has_exited() {
            tick.out.value(&LOAD_THREADS, "", self.0.threads());
        }
        Ok(())
    }
}
