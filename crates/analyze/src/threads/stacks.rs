//! A recording's stacks as names and meanings, each worked out once and only if asked for.

use super::Activity;
use super::classify::{any, in_allocator};
use super::rules::{self, Meaning, Traits};
use hostprof_known::activities;
use hostprof_recording::{Frame, Module, Recording, Side};
use std::collections::HashSet;
use std::sync::OnceLock;

/// The callers that a summary names after its first function.
const SUMMARY_CALLERS: usize = 2;

pub struct Stacks<'a> {
    recording: &'a Recording,
    traits: Vec<OnceLock<Traits>>,
    activities: Vec<OnceLock<Option<activities::Activity>>>,
    on_cpu: Vec<OnceLock<OnCpu>>,
    /// Frames that were seen above a request, and that the rules cannot know: the loop that calls a
    /// thread pool's task, and the first function of a thread that calls an embedded database.
    request_loops: HashSet<usize>,
    /// On a replica with no load of its own, what the primary sends stands for requests.
    has_no_load: bool,
}

#[derive(Clone, Copy)]
pub struct OnCpu {
    pub activity: Activity,
    pub in_allocator: bool,
    pub serves_requests: bool,
}

impl<'a> Stacks<'a> {
    /// `sleepers` are stacks, each with the name of a thread that slept there.
    pub fn new(
        recording: &'a Recording,
        sampled: impl Iterator<Item = u64>,
        sleepers: impl Iterator<Item = (u64, &'a str)>,
    ) -> Self {
        let mut stacks = Self {
            recording,
            traits: vec![OnceLock::new(); recording.frames.len()],
            activities: vec![OnceLock::new(); recording.frames.len()],
            on_cpu: vec![OnceLock::new(); recording.stack_count()],
            request_loops: HashSet::new(),
            has_no_load: recording.feeds.iter().all(|feed| feed.side != Side::Client),
        };
        for (stack, thread) in sleepers {
            if let Some(function) = rules::thread_function(thread).filter(|_| stacks.is_complete(stack))
                && let Some(first) = stacks.own_frames(stack).last()
                && stacks.function(first).is_none()
            {
                stacks.traits[first] = Traits::of(stacks.module(first).file_name(), Some(function)).into();
            }
        }
        let (mut embedding, mut is_server) = (HashSet::new(), false);
        for stack in sampled {
            let mut frames =
                recording.stack(stack).skip_while(|frame| !stacks.traits(*frame).means(Meaning::PoolTask));
            let caller = frames.nth(1);
            stacks.request_loops.extend(caller);
            let frames = stacks.frames(stack);
            is_server |= any(&frames, Meaning::Server);
            if any(&frames, Meaning::Request)
                && !any(&frames, Meaning::Background)
                && stacks.is_complete(stack)
            {
                embedding.extend(stacks.own_frames(stack).last());
            }
        }
        // All threads of a server may start in one function.
        stacks.request_loops.extend(embedding.into_iter().filter(|_| !is_server));
        stacks
    }

    fn traits(&self, frame: usize) -> Traits {
        *self.traits[frame]
            .get_or_init(|| Traits::of(self.module(frame).file_name(), self.recorded_name(frame)))
    }

    pub fn frames(&self, stack: u64) -> Vec<Traits> {
        self.recording.stack(stack).map(|frame| self.traits(frame)).collect()
    }

    pub fn numbered_frames(&self, stack: u64) -> impl Iterator<Item = (usize, Traits)> {
        self.recording.stack(stack).map(|frame| (frame, self.traits(frame)))
    }

    /// Whether the stack is of a thread that serves requests, in a server that the rules know.
    pub fn serves_requests(&self, stack: u64) -> bool {
        let frames = self.frames(stack);
        let marked = any(&frames, Meaning::Request) || any(&frames, Meaning::RequestThread);
        let in_loop = || self.recording.stack(stack).any(|frame| self.request_loops.contains(&frame));
        let replays = self.has_no_load && any(&frames, Meaning::Replay);
        (marked || replays || in_loop()) && !any(&frames, Meaning::Background)
    }

    pub fn is_of_session(&self, stack: u64) -> bool {
        any(&self.frames(stack), Meaning::Session)
    }

    pub fn is_of_server(&self, stack: u64) -> bool {
        any(&self.frames(stack), Meaning::Server)
    }

    pub fn on_cpu(&self, stack: u64) -> OnCpu {
        *self.on_cpu[stack as usize].get_or_init(|| {
            let frames = self.frames(stack);
            let serves_requests = self.serves_requests(stack);
            OnCpu { activity: Activity::of(&frames), in_allocator: in_allocator(&frames), serves_requests }
        })
    }

    /// The kind of work that the stack is part of, on a CPU or asleep.
    pub fn activity(&self, stack: u64) -> Option<activities::Activity> {
        let of_frame = |frame: usize| {
            *self.activities[frame].get_or_init(|| {
                let module = self.module(frame).file_name();
                hostprof_known::rules::activity(module == Module::KERNEL, module, self.recorded_name(frame))
            })
        };
        self.recording.stack(stack).filter_map(of_frame).min_by_key(|it| std::cmp::Reverse(it.precedence()))
    }

    pub fn is_complete(&self, stack: u64) -> bool {
        self.recording.stack(stack).last().is_some_and(|root| self.module(root).path != Module::UNKNOWN)
    }

    pub fn module(&self, frame: usize) -> &'a Module {
        &self.recording.modules[self.recording.frames[frame].module as usize]
    }

    /// Its symbol. A stand-in says less about a function's work than the symbol of a caller does.
    pub fn function(&self, frame: usize) -> Option<&'a str> {
        self.recorded_name(frame).filter(|name| Frame::is_symbol(Some(name)))
    }

    /// Its symbol or stand-in.
    pub fn recorded_name(&self, frame: usize) -> Option<&'a str> {
        self.recording.frames[frame].name.as_deref()
    }

    pub fn name(&self, frame: usize) -> String {
        let module = self.module(frame);
        match self.recorded_name(frame) {
            Some(name) if module.path == Module::KERNEL => format!("{name}_[k]"),
            Some(name) => name.into(),
            None if [Module::KERNEL, Module::UNKNOWN].contains(&&*module.path) => module.path.clone(),
            None => format!("{}+{:#x}", module.file_name(), self.recording.frames[frame].offset),
        }
    }

    pub fn names(&self, stack: u64) -> Vec<String> {
        self.recording.stack(stack).map(|frame| self.name(frame)).collect()
    }

    /// The program's own frames, innermost first.
    fn own_frames(&self, stack: u64) -> impl Iterator<Item = usize> {
        let is_own = |frame: &usize| {
            let traits = self.traits(*frame);
            let is_library = [Meaning::Primitive, Meaning::Allocator, Meaning::LoopCheck]
                .iter()
                .any(|it| traits.means(*it));
            !traits.in_kernel && !is_library && self.module(*frame).path != Module::UNKNOWN
        };
        self.recording.stack(stack).filter(is_own)
    }

    /// Offsets change with each build, so frames with no name count only where none has one.
    fn callers(&self, stack: u64) -> Vec<usize> {
        let mut own: Vec<_> = self.own_frames(stack).collect();
        if own.iter().any(|frame| self.function(*frame).is_some()) {
            own.retain(|frame| self.function(*frame).is_some());
        }
        own
    }

    /// The first caller above the locking primitives or, where there is none, the innermost of them.
    pub fn lock_name(&self, stack: u64) -> Option<String> {
        let innermost = || self.recording.stack(stack).find(|frame| !self.traits(*frame).in_kernel);
        let caller = self.callers(stack).first().copied().or_else(innermost)?;
        Some(rules::lock_name(&self.name(caller)).into())
    }

    /// A variable's name, if it will do for the lock in it.
    pub fn variable(&self, frame: usize) -> Option<&'a str> {
        self.function(frame).filter(|_| !self.traits(frame).means(Meaning::Container))
    }

    /// The innermost function that the rules know as background work.
    pub fn background_job(&self, stack: u64) -> Option<String> {
        let job = self.recording.stack(stack).find(|frame| self.traits(*frame).means(Meaning::Background))?;
        Some(self.name(job))
    }

    pub fn summary(&self, stack: u64) -> String {
        let mut callers = self.callers(stack);
        if callers.is_empty() {
            callers.extend(self.recording.stack(stack));
        }
        let names: Vec<_> = callers.iter().take(1 + SUMMARY_CALLERS).map(|frame| self.name(*frame)).collect();
        names.join(" ← ")
    }

    /// The innermost function. Those with no name count together, under their nearest named caller, and
    /// the kernel's under the way into it.
    pub fn leaf_function(&self, stack: u64) -> String {
        if let Some(entry) = self.kernel_entry(stack) {
            return entry;
        }
        let mut frames = self.recording.stack(stack).peekable();
        let leaf = frames.peek().copied();
        let in_own_module =
            |frame: &usize| leaf.is_some_and(|leaf| std::ptr::eq(self.module(leaf), self.module(*frame)));
        let named = frames.take_while(in_own_module).find(|frame| self.function(*frame).is_some());
        match (named, leaf) {
            (Some(frame), _) if named == leaf => self.name(frame),
            (Some(frame), _) => format!("under {}", self.name(frame)),
            (None, Some(leaf)) => format!("[{}]", self.module(leaf).file_name().trim_matches(['[', ']'])),
            (None, None) => Module::UNKNOWN.into(),
        }
    }
}
