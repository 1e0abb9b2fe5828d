//! Numbers the modules, frames and stacks of one recording, and hands out the new ones.

use foldhash::HashMap;
use hostprof_recording::{Entry, Frame, Module, Rows};
use hostprof_statements::{Bucket, Ration};
use std::hash::BuildHasher;
use std::mem::take;
use std::sync::Arc;

/// About what each definition takes in a recording.
const FRAME_BYTES: f64 = 60.0;
const NODE_BYTES: f64 = 12.0;
/// Samples are the ration's clock, at the rate of a long recording.
const SAMPLES_A_SECOND: f64 = 30.0;
/// At this many nodes, the quarter that has gone longest without a sample is forgotten.
const MAX_NODES: usize = 450_000;
/// A stack that is refused asks again with its innermost frames, which say what it waits for.
const KEPT_WHEN_FULL: usize = 24;

/// A frame as rules match it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    /// The module's file name.
    pub module: Arc<str>,
    pub name: Option<Arc<str>>,
}

/// The first frame of every recording, and the first stack.
pub const UNKNOWN: u32 = 0;

pub struct Definitions {
    modules: HashMap<Module, u32>,
    file_names: Vec<Arc<str>>,
    frames: HashMap<(u32, u64, Option<Arc<str>>), u32>,
    functions: Vec<Function>,
    /// From the caller's node plus one, and a frame, to a node.
    nodes: HashMap<(u32, u32), Node>,
    node_count: u32,
    samples: u32,
    ration: Ration,
    has_refused: bool,
    new_modules: Vec<Module>,
    new_frames: Vec<Frame>,
    new_nodes: Rows<2>,
}

struct Node {
    number: u32,
    /// No earlier than that of any of its callees.
    last_sample: u32,
}

impl Definitions {
    pub fn new() -> Self {
        let mut definitions = Self {
            modules: HashMap::default(),
            file_names: Vec::new(),
            frames: HashMap::default(),
            functions: Vec::new(),
            nodes: HashMap::default(),
            node_count: 0,
            samples: 0,
            ration: Ration::new(Bucket::full(6e6, 10.0), Bucket::full(1.2e6, 40.0)),
            has_refused: false,
            new_modules: Vec::new(),
            new_frames: Vec::new(),
            new_nodes: Rows::default(),
        };
        definitions.frame(&Module { path: Module::UNKNOWN.into(), build_id: None }, 0, None);
        definitions.path(&[UNKNOWN]);
        definitions
    }

    /// None if it is new, and too rare for the room that is left.
    pub fn frame(&mut self, module: &Module, offset: u64, name: Option<&str>) -> Option<u32> {
        let (known_module, shared_name) = (self.modules.get(module).copied(), name.map(Arc::from));
        if let Some(number) = known_module.and_then(|it| self.frames.get(&(it, offset, shared_name.clone())))
        {
            return Some(*number);
        }
        self.admit(self.frames.hasher().hash_one((module, offset, name)), FRAME_BYTES)?;
        let module = known_module.unwrap_or_else(|| self.add_module(module));
        let (key, number) = ((module, offset, shared_name), self.functions.len() as u32);
        self.functions
            .push(Function { module: self.file_names[module as usize].clone(), name: key.2.clone() });
        self.new_frames.push(Frame { module: module.into(), offset, name: name.map(String::from) });
        self.frames.insert(key, number);
        Some(number)
    }

    fn add_module(&mut self, module: &Module) -> u32 {
        let number = self.file_names.len() as u32;
        self.file_names.push(module.file_name().into());
        self.modules.insert(module.clone(), number);
        self.new_modules.push(module.clone());
        number
    }

    pub fn function(&self, frame: u32) -> &Function {
        &self.functions[frame as usize]
    }

    fn admit(&mut self, hash: u64, bytes: f64) -> Option<()> {
        let is_admitted = self.ration.admits(hash, 1.0, bytes, true);
        self.has_refused |= !is_admitted;
        is_admitted.then_some(())
    }

    /// Numbers a stack of frames, innermost first, and says whether all of it was kept.
    pub fn stack(&mut self, frames: &[u32]) -> (u32, bool) {
        self.samples = self.samples.saturating_add(1);
        self.ration.advance(f64::from(self.samples) / SAMPLES_A_SECOND);
        if self.nodes.len() >= MAX_NODES {
            self.forget_least_recent();
        }
        if let Some(stack) = self.path(frames) {
            return (stack, true);
        }
        let innermost = frames.iter().copied().take_while(|frame| *frame != UNKNOWN).take(KEPT_WHEN_FULL);
        let shortened: Vec<u32> = innermost.chain([UNKNOWN]).collect();
        (self.path(&shortened).unwrap_or(UNKNOWN), false)
    }

    fn path(&mut self, frames: &[u32]) -> Option<u32> {
        let (mut caller, mut rest) = (0, frames);
        while let Some((frame, inner)) = rest.split_last()
            && let Some(node) = self.nodes.get_mut(&(caller, *frame))
        {
            node.last_sample = self.samples;
            (caller, rest) = (node.number + 1, inner);
        }
        match rest {
            [] => self.ration.count(1.0),
            _ => self.admit(self.nodes.hasher().hash_one(frames), rest.len() as f64 * NODE_BYTES)?,
        }
        for &frame in rest.iter().rev() {
            self.nodes.insert((caller, frame), Node { number: self.node_count, last_sample: self.samples });
            self.new_nodes.push([caller.into(), frame.into()]);
            self.node_count += 1;
            caller = self.node_count;
        }
        caller.checked_sub(1)
    }

    /// Should one of them come back, it is defined again.
    fn forget_least_recent(&mut self) {
        let mut times: Vec<_> = self.nodes.values().map(|node| node.last_sample).collect();
        let oldest_kept = *times.select_nth_unstable(MAX_NODES / 4).1;
        self.nodes.retain(|_, node| node.last_sample > oldest_kept || node.number == UNKNOWN);
    }

    /// Whether a frame or a stack has been refused.
    pub fn is_full(&self) -> bool {
        self.has_refused
    }

    pub fn take_new(&mut self) -> Vec<Entry> {
        let frames = (!self.new_frames.is_empty()).then(|| Entry::Frames(take(&mut self.new_frames)));
        let stacks = (!self.new_nodes.is_empty()).then(|| Entry::Stacks(take(&mut self.new_nodes)));
        self.new_modules.drain(..).map(Entry::Module).chain(frames).chain(stacks).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use hostprof_recording::{Header, Recording};

    #[test]
    fn a_full_table_confuses_no_stacks_and_has_room_for_a_hot_one() {
        let mut definitions = Definitions::new();
        let module = Module { path: "/bin/db".into(), build_id: None };
        let frames: Vec<u32> =
            (0..50).map(|offset| definitions.frame(&module, offset, None).unwrap()).collect();
        let mut random = fastrand::Rng::with_seed(3);
        let mut numbered = Vec::new();
        for _ in 0..12_000 {
            let stack: Vec<u32> = (0..100).map(|_| frames[random.usize(..50)]).collect();
            numbered.push((definitions.stack(&stack), stack));
        }
        assert!(definitions.is_full() && definitions.nodes.len() < MAX_NODES);
        let hot = &frames[..40];
        let tries = (0..100).position(|_| definitions.stack(hot).1);
        assert!(tries.is_some(), "a stack that becomes hot in a full table is never whole");
        numbered.push((definitions.stack(hot), hot.to_vec()));
        let recording = Recording::from_entries(Header::default(), definitions.take_new()).unwrap();
        assert!((MAX_NODES..620_000).contains(&recording.stack_count()), "{}", recording.stack_count());
        for ((number, whole), stack) in numbered {
            let mut stored: Vec<u32> = recording.stack(number.into()).map(|frame| frame as u32).collect();
            if whole {
                assert_eq!(stored, stack);
            } else {
                assert_eq!(stored.pop(), Some(UNKNOWN));
                assert!(stack.starts_with(&stored));
            }
        }
    }
}
