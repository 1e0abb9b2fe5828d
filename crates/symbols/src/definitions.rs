//! Numbers the modules, frames and stacks of one recording, and hands out the new ones.

use foldhash::HashMap;
use hostprof_recording::{Entry, Frame, Module, Rows};
use std::mem::take;
use std::sync::Arc;

const MAX_FRAMES: usize = 100_000;
/// Past this many nodes, a new stack keeps only its innermost frames, which say what it waits for.
const MAX_WHOLE_NODES: usize = 400_000;
const MAX_NODES: usize = 450_000;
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
    nodes: HashMap<(u32, u32), u32>,
    new_modules: Vec<Module>,
    new_frames: Vec<Frame>,
    new_nodes: Rows<2>,
}

impl Definitions {
    pub fn new() -> Self {
        let mut definitions = Self {
            modules: HashMap::default(),
            file_names: Vec::new(),
            frames: HashMap::default(),
            functions: Vec::new(),
            nodes: HashMap::default(),
            new_modules: Vec::new(),
            new_frames: Vec::new(),
            new_nodes: Rows::default(),
        };
        definitions.frame(&Module { path: Module::UNKNOWN.into(), build_id: None }, 0, None);
        definitions.path(&[UNKNOWN], MAX_NODES);
        definitions
    }

    /// None once there are too many.
    pub fn frame(&mut self, module: &Module, offset: u64, name: Option<&str>) -> Option<u32> {
        let has_room = self.functions.len() < MAX_FRAMES;
        let module = match self.modules.get(module) {
            Some(number) => *number,
            None => has_room.then(|| self.add_module(module))?,
        };
        let key = (module, offset, name.map(Arc::from));
        if let Some(number) = self.frames.get(&key) {
            return Some(*number);
        }
        let number = has_room.then_some(self.functions.len() as u32)?;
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

    /// Numbers a stack of frames, innermost first, and says whether all of it was kept.
    pub fn stack(&mut self, frames: &[u32]) -> (u32, bool) {
        if let Some(stack) = self.path(frames, MAX_WHOLE_NODES) {
            return (stack, true);
        }
        let innermost = frames.iter().copied().take_while(|frame| *frame != UNKNOWN).take(KEPT_WHEN_FULL);
        let shortened: Vec<u32> = innermost.chain([UNKNOWN]).collect();
        (self.path(&shortened, MAX_NODES).unwrap_or(UNKNOWN), false)
    }

    fn path(&mut self, frames: &[u32], max_nodes: usize) -> Option<u32> {
        let mut caller = 0;
        for &frame in frames.iter().rev() {
            caller = 1 + match self.nodes.get(&(caller, frame)) {
                Some(node) => *node,
                None => {
                    let node = (self.nodes.len() < max_nodes).then_some(self.nodes.len() as u32)?;
                    self.nodes.insert((caller, frame), node);
                    self.new_nodes.push([caller.into(), frame.into()]);
                    node
                }
            };
        }
        caller.checked_sub(1)
    }

    pub fn is_full(&self) -> bool {
        self.nodes.len() >= MAX_WHOLE_NODES || self.functions.len() >= MAX_FRAMES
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
    fn stacks_read_back_and_are_never_confused_even_when_full() {
        let mut definitions = Definitions::new();
        let module = Module { path: "/bin/db".into(), build_id: None };
        let frames: Vec<u32> =
            (0..50).map(|offset| definitions.frame(&module, offset, None).unwrap()).collect();
        let mut random = fastrand::Rng::with_seed(3);
        let mut numbered = Vec::new();
        for _ in 0..7000 {
            let stack: Vec<u32> = (0..100).map(|_| frames[random.usize(..50)]).collect();
            numbered.push((definitions.stack(&stack), stack));
        }
        assert!(definitions.is_full());
        assert_eq!(definitions.stack(&numbered[0].1), numbered[0].0);
        let recording = Recording::from_entries(Header::default(), definitions.take_new()).unwrap();
        assert_eq!(recording.stack_count(), MAX_NODES);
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
