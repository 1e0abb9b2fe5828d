//! Stacks with their time, and the trees that flame graphs draw.

use super::panels::Figure;
use hostprof_analyze::threads::{Class, Profile, Wait};
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};

const MOST_NODES: usize = 5000;
const MOST_DIP_NODES: usize = 400;
const MOST_STATEMENT_NODES: usize = 600;
const NO_STACK: &str = "[no stack]";

/// Which thread time to take the stacks of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum StackFilter {
    /// CPU time and every wait but idling.
    Busy,
    /// CPU time alone.
    Cpu,
    /// Waits for locks.
    Lock,
    /// CPU time in the allocator, and waits for its locks.
    Allocator,
    /// Waits for disks and for fsync.
    Io,
    /// Waits for work.
    Idle,
}

/// Time in one stack.
pub struct Sampled<'a> {
    pub class: Class,
    /// None for CPU time.
    pub wait: Option<&'a Wait>,
    /// Innermost first.
    pub stack: &'a [String],
    pub seconds: f64,
}

impl StackFilter {
    pub fn name(self) -> &'static str {
        match self {
            Self::Busy => "CPU and waits",
            Self::Cpu => "CPU",
            Self::Lock => "Lock waits",
            Self::Allocator => "Allocator",
            Self::Io => "I/O waits",
            Self::Idle => "Idle",
        }
    }

    fn takes(self, class: Class) -> bool {
        match self {
            Self::Busy => class != Class::Idle,
            Self::Cpu => false,
            Self::Lock => class == Class::Lock,
            Self::Allocator => class == Class::Allocator,
            Self::Io => matches!(class, Class::Disk | Class::Fsync),
            Self::Idle => class == Class::Idle,
        }
    }
}

pub fn stacks(profile: &Profile, filter: StackFilter) -> impl Iterator<Item = Sampled<'_>> {
    let on_cpu = profile.cpu_stacks.iter().filter(move |sampled| {
        matches!(filter, StackFilter::Busy | StackFilter::Cpu)
            || (filter == StackFilter::Allocator && sampled.in_allocator)
    });
    let on_cpu =
        on_cpu.map(|it| Sampled { class: Class::Cpu, wait: None, stack: &it.stack, seconds: it.seconds });
    let waits = profile.waits.iter().filter(move |wait| filter.takes(wait.class));
    on_cpu.chain(waits.map(|it| Sampled {
        class: it.class,
        wait: Some(it),
        stack: &it.stack,
        seconds: it.seconds,
    }))
}

impl<'a> Sampled<'a> {
    /// Innermost first, and never none.
    pub fn functions(&self) -> impl DoubleEndedIterator<Item = &'a str> + use<'a> {
        self.stack.iter().map(String::as_str).chain(self.stack.is_empty().then_some(NO_STACK))
    }

    /// From the root: the class where there are several, the lock or file, and then the functions.
    pub fn path(&self, filter: StackFilter) -> impl Iterator<Item = &'a str> + use<'a> {
        let is_mixed = matches!(filter, StackFilter::Busy | StackFilter::Allocator | StackFilter::Io);
        let object = self.wait.and_then(|wait| wait.lock.as_deref().or(wait.file.as_deref()));
        is_mixed.then_some(self.class.name()).into_iter().chain(object).chain(self.functions().rev())
    }
}

#[derive(Serialize)]
pub struct Flame {
    pub title: &'static str,
    /// What follows a time, such as `/tx`.
    per: String,
    /// Its narrowest frames were left out.
    is_pruned: bool,
    names: Vec<String>,
    /// Depth, name and seconds on each side. A node comes before its children, which are in order of name.
    nodes: Vec<(usize, usize, Vec<f32>)>,
}

#[derive(Default)]
struct Node<'a> {
    seconds: [f64; 2],
    children: BTreeMap<&'a str, usize>,
}

impl Flame {
    /// Each side is its runs' profiles and what their sum is divided by. Empty graphs are left out.
    pub(super) fn of_filters(sides: &[(&[Profile], f64)], per: &str) -> Vec<Self> {
        let filters =
            [StackFilter::Busy, StackFilter::Cpu, StackFilter::Lock, StackFilter::Allocator, StackFilter::Io];
        filters.into_iter().filter_map(|filter| Self::of(sides, filter, per, MOST_NODES)).collect()
    }

    pub(super) fn of_dip(profile: &Profile) -> Option<Self> {
        Self::of(&[(std::slice::from_ref(profile), 1.0)], StackFilter::Busy, "", MOST_DIP_NODES)
    }

    pub(super) fn of_statement(sides: &[(&[Profile], f64)], per: &str) -> Option<Self> {
        Self::of(sides, StackFilter::Busy, per, MOST_STATEMENT_NODES)
    }

    fn of(sides: &[(&[Profile], f64)], filter: StackFilter, per: &str, most_nodes: usize) -> Option<Self> {
        let mut tree = vec![Node::default()];
        for (side, (profiles, divisor)) in sides.iter().enumerate().filter(|(_, side)| side.1 > 0.0) {
            for sampled in profiles.iter().flat_map(|profile| stacks(profile, filter)) {
                let mut at = 0;
                tree[at].seconds[side] += sampled.seconds / divisor;
                for name in sampled.path(filter) {
                    let new = tree.len();
                    at = *tree[at].children.entry(name).or_insert(new);
                    tree.extend((at == new).then(Node::default));
                    tree[at].seconds[side] += sampled.seconds / divisor;
                }
            }
        }
        // By its share of either side, so that a side with little time keeps its shape.
        let share = |node: &Node| {
            let of_side = |side: usize| node.seconds[side] / tree[0].seconds[side].max(f64::MIN_POSITIVE);
            of_side(0).max(of_side(1))
        };
        let mut shares: Vec<f64> = tree.iter().map(share).collect();
        shares.sort_by(|a, b| b.total_cmp(a));
        let floor = shares.get(most_nodes).copied().unwrap_or(0.0);
        let mut flame = Self {
            title: filter.name(),
            per: per.into(),
            is_pruned: floor > 0.0,
            names: Vec::new(),
            nodes: Vec::new(),
        };
        let mut numbers = HashMap::new();
        let mut pending = vec![(0, "all", &tree[0])];
        while let Some((depth, name, node)) = pending.pop() {
            if share(node) > floor {
                let number = *numbers.entry(name).or_insert(flame.names.len());
                flame.names.extend((number == flame.names.len()).then(|| name.to_owned()));
                flame.nodes.push((
                    depth,
                    number,
                    node.seconds[..sides.len()].iter().map(|it| Figure::rounded(*it, 4).0 as f32).collect(),
                ));
                pending.extend(
                    node.children.iter().rev().map(|(name, child)| (depth + 1, *name, &tree[*child])),
                );
            }
        }
        (!flame.nodes.is_empty()).then_some(flame)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use hostprof_analyze::threads::Role;

    fn lock_waits(waits: &[(&str, f64)]) -> [Profile; 1] {
        let wait = |(function, seconds): &(&str, f64)| Wait {
            class: Class::Lock,
            lock: Some("LOCK_open".into()),
            file: None,
            role: Role::Request,
            seconds: *seconds,
            error: None,
            count: 1,
            stack: vec![function.to_string(), "main".into()],
        };
        [Profile { waits: waits.iter().map(wait).collect(), ..Profile::default() }]
    }

    #[test]
    fn a_differential_flame_is_per_unit_of_work_and_keeps_what_vanished() {
        let (before, after) = (lock_waits(&[("gone", 2.0), ("kept", 6.0)]), lock_waits(&[("kept", 6.0)]));
        let flame = Flame::of(&[(&before, 4.0), (&after, 2.0)], StackFilter::Lock, "/tx", 100).unwrap();
        let nodes = flame
            .nodes
            .iter()
            .map(|(depth, name, seconds)| format!("{depth} {} {seconds:?}", flame.names[*name]));
        assert_eq!(
            nodes.collect::<Vec<_>>(),
            [
                "0 all [2.0, 3.0]",
                "1 LOCK_open [2.0, 3.0]",
                "2 main [2.0, 3.0]",
                "3 gone [0.5, 0.0]",
                "3 kept [1.5, 3.0]"
            ]
        );
    }
}
