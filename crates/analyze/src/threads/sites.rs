//! Splits each wait site among its stacks, and gives each part a class, a role and a name.

use super::classify::Sleep;
use super::locks::StackLock;
use super::stacks::Stacks;
use super::{Class, LockKind, Purpose, Role};
use hostprof_recording::{Behind, Recording, Site, WaitKind};
use std::collections::{BTreeMap, HashMap, HashSet};

/// In a program that the rules do not know, the threads that read sockets are the request threads
/// if they do at least this share of its work. Otherwise all are.
const LEAST_READER_SHARE: f64 = 0.25;

/// The waits of one site that have one stack.
pub struct Part {
    pub stack: Option<u64>,
    pub share: f64,
    pub class: Class,
    pub role: Role,
    pub lock: Option<String>,
    /// Set where the class is `lock`.
    pub lock_kind: Option<LockKind>,
    pub purpose: Option<Purpose>,
    /// A request thread is waiting for its client.
    pub awaits_input: bool,
}

/// A site over the whole recording.
#[derive(Clone, Default)]
struct Lifetime {
    asleep_us: f64,
    cpu_us: f64,
    peer_us: f64,
    weights: BTreeMap<u64, f64>,
}

pub struct Sites<'a> {
    pub stacks: Stacks<'a>,
    /// By site, largest first. Never empty.
    pub parts: Vec<Vec<Part>>,
    /// Some stack showed which threads serve requests.
    pub knows_roles: bool,
}

impl<'a> Sites<'a> {
    pub fn new(recording: &'a Recording) -> Self {
        let mut lifetimes = vec![Lifetime::default(); recording.sites.len()];
        let mut sampled = HashSet::new();
        let mut ran = vec![false; recording.stack_count()];
        for tick in recording.threads.iter() {
            tick.waits.iter().for_each(|[site, us, _]| lifetimes[*site as usize].asleep_us += *us as f64);
            tick.running.iter().for_each(|[site, us, _]| lifetimes[*site as usize].cpu_us += *us as f64);
            for [site, _, us] in tick.behind.iter().filter(|row| row[1] == Behind::Peer as u64) {
                lifetimes[*site as usize].peer_us += *us as f64;
            }
            for [site, stack, weight] in tick.wait_stacks.iter() {
                *lifetimes[*site as usize].weights.entry(*stack).or_default() += (*weight as f64).max(1.0);
                sampled.insert(*stack);
            }
            tick.cpu_stacks.iter().for_each(|[stack, _]| ran[*stack as usize] = true);
        }
        // CPU stacks serve only to find the loops that run requests, which the first ones reveal.
        sampled.extend((0..).zip(ran).filter_map(|(stack, has_run)| has_run.then_some(stack)).take(2000));
        let sleepers = recording.sites.iter().zip(&lifetimes);
        let sleepers = sleepers
            .flat_map(|(site, lifetime)| lifetime.weights.keys().map(|stack| (*stack, &*site.thread)));
        let stacks = Stacks::new(recording, sampled.iter().copied(), sleepers);
        let roles = Roles::new(recording, &stacks, &lifetimes);
        let parts = lifetimes.iter().enumerate();
        let parts = parts.map(|(site, lifetime)| split(recording, &stacks, &roles, site, lifetime)).collect();
        Self { knows_roles: !roles.known_programs.is_empty(), stacks, parts }
    }
}

fn split(
    recording: &Recording,
    stacks: &Stacks,
    roles: &Roles,
    number: usize,
    lifetime: &Lifetime,
) -> Vec<Part> {
    let site = &recording.sites[number];
    let name = recording.site_names.get(&(number as u64));
    let wait_event = name.and_then(|name| name.wait_event.as_deref());
    let variable = name.and_then(|name| stacks.variable(name.lock? as usize));
    let is_known = roles.known_programs.contains(&*site.process);
    let part = |stack: Option<u64>, share| {
        let role = roles.of(site, stacks, stack);
        let frames = stack.map(|stack| stacks.frames(stack)).unwrap_or_default();
        let class = Sleep {
            site,
            wait_event,
            frames: &frames,
            serves_requests: is_known && role == Role::Request,
            // Idle workers also wake one another, so this hint is used only where no rule applies.
            takes_turns: !is_known && lifetime.peer_us > lifetime.asleep_us / 2.0,
        }
        .class();
        let is_static = name.is_some_and(|name| name.lock.is_some());
        let (lock_kind, known_as) = match (class, wait_event, stack) {
            (Class::Lock, Some(event), _) => (Some(LockKind::of_wait_event(event)), Some(event.into())),
            (Class::Lock, None, Some(stack)) => {
                let StackLock { kind, name } = StackLock::of(stacks, stack, is_static);
                (Some(kind), name)
            }
            _ => ((class == Class::Lock).then_some(LockKind::Other), None),
        };
        let lock = matches!(class, Class::Lock | Class::Allocator).then(|| {
            let named = known_as.or_else(|| wait_event.or(variable).map(String::from));
            named.or_else(|| stacks.lock_name(stack?)).unwrap_or_else(|| "[no stack]".into())
        });
        let is_for_client =
            reads_sockets(site) && wait_event.is_none_or(|event| event.starts_with("Client:"));
        let awaits_input = role == Role::Request && class == Class::Idle && is_for_client;
        let purpose = Purpose::of(&frames, wait_event, class);
        Part { stack, share, class, role, lock, lock_kind, purpose, awaits_input }
    };
    let total: f64 = lifetime.weights.values().sum();
    let mut parts: Vec<_> =
        lifetime.weights.iter().map(|(stack, weight)| part(Some(*stack), weight / total)).collect();
    if parts.is_empty() {
        parts.push(part(None, 1.0));
    }
    parts.sort_by(|one, other| other.share.total_cmp(&one.share));
    parts
}

fn reads_sockets(site: &Site) -> bool {
    matches!(site.kind, WaitKind::Poll | WaitKind::Receive)
}

/// Threads of one kind: their program, their name less its digits, and the function they start in.
type Family<'a> = (&'a str, String, Option<usize>);

struct Roles<'a> {
    recording: &'a Recording,
    known_programs: HashSet<&'a str>,
    /// The background threads of programs that the rules do not know.
    background: HashSet<Family<'a>>,
}

impl<'a> Roles<'a> {
    fn new(recording: &'a Recording, stacks: &Stacks, lifetimes: &[Lifetime]) -> Self {
        let mut roles = Self { recording, known_programs: HashSet::new(), background: HashSet::new() };
        let mut families = HashMap::<Family, (f64, bool)>::new();
        for (site, lifetime) in recording.sites.iter().zip(lifetimes) {
            for stack in lifetime.weights.keys() {
                if stacks.serves_requests(*stack) || stacks.is_of_server(*stack) {
                    roles.known_programs.insert(&site.process);
                }
                let (cpu_us, reads) = families.entry(roles.family(site, stacks, *stack)).or_default();
                *cpu_us += lifetime.cpu_us / lifetime.weights.len() as f64;
                *reads |= reads_sockets(site);
            }
        }
        let mut readers_lead = HashMap::<&str, f64>::new();
        for ((program, ..), (cpu_us, reads)) in &families {
            *readers_lead.entry(program).or_default() += cpu_us * (f64::from(*reads) - LEAST_READER_SHARE);
        }
        families.retain(|(program, ..), (_, reads)| !*reads && readers_lead[program] > 0.0);
        roles.background.extend(families.into_keys());
        roles
    }

    fn family(&self, site: &'a Site, stacks: &Stacks, stack: u64) -> Family<'a> {
        let name = site.thread.replace(|letter: char| letter.is_ascii_digit(), "");
        let outside_libc = |frame: &usize| !stacks.module(*frame).file_name().starts_with("libc.");
        (&site.process, name, self.recording.stack(stack).filter(outside_libc).last())
    }

    fn of(&self, site: &'a Site, stacks: &Stacks, stack: Option<u64>) -> Role {
        let serves = match stack {
            _ if site.kind == WaitKind::KernelWorker => false,
            Some(stack) if self.known_programs.contains(&*site.process) => stacks.serves_requests(stack),
            Some(stack) => !self.background.contains(&self.family(site, stacks, stack)),
            None => true,
        };
        if serves { Role::Request } else { Role::Background }
    }
}
