//! The address spaces whose static locks and wait events the kernel is told of. Its tables are small,
//! so they go to the spaces that give the most samples.

use hostprof_collect::sched::{Sites, WaitEventPointer};
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

const MOST_SPACES: usize = 64;
/// Weight fades with this time constant.
const MEMORY: Duration = Duration::from_secs(60);
const REVIEW_PERIOD: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Spaces {
    spaces: HashMap<u32, Space>,
    reviewed: Option<Instant>,
    /// A space whose process lives has had to be left out.
    pub is_full: bool,
}

struct Space {
    static_data: Vec<Range<u64>>,
    wait_events: Option<WaitEventPointer>,
    /// It has loaded a library since.
    is_stale: bool,
    learned: Instant,
    /// The process of its latest sample.
    pid: u32,
    weight: f64,
}

impl Space {
    fn lives(&self) -> bool {
        Path::new("/proc").join(self.pid.to_string()).exists()
    }
}

impl Spaces {
    /// Counts a sample, and says whether its space has to be learned.
    pub fn count(&mut self, id: u32, pid: u32, sites: &Sites) -> bool {
        if self.reviewed.is_some_and(|then| then.elapsed() > REVIEW_PERIOD) {
            self.review(sites);
        }
        self.spaces.get_mut(&id).is_none_or(|space| {
            (space.pid, space.weight) = (pid, space.weight + 1.0);
            space.is_stale && space.learned.elapsed() > REVIEW_PERIOD
        })
    }

    pub fn mark_stale(&mut self, id: u32) {
        self.spaces.entry(id).and_modify(|space| space.is_stale = true);
    }

    pub fn learn(
        &mut self,
        (id, pid): (u32, u32),
        static_data: Vec<Range<u64>>,
        wait_events: Option<WaitEventPointer>,
        sites: &Sites,
    ) {
        let known = self.spaces.get(&id);
        let weight = known.map_or(1.0, |space| space.weight);
        let wait_events = wait_events.or(known.and_then(|space| space.wait_events));
        self.spaces.insert(
            id,
            Space { static_data, wait_events, is_stale: false, learned: Instant::now(), pid, weight },
        );
        self.review(sites);
    }

    fn review(&mut self, sites: &Sites) {
        let passed = self.reviewed.replace(Instant::now()).map(|then| then.elapsed()).unwrap_or_default();
        let fading = (-passed.div_duration_f64(MEMORY)).exp();
        let mut ranked = Vec::from_iter(self.spaces.drain());
        ranked.iter_mut().for_each(|(_, space)| space.weight *= fading);
        // A server's forks come and go, so one that is sampled often outlives its latest process.
        ranked.retain(|(_, space)| space.weight > 2.0 || space.wait_events.is_some() || space.lives());
        ranked.sort_by(|(_, one), (_, other)| other.weight.total_cmp(&one.weight));
        ranked.truncate(MOST_SPACES);

        let (mut ranges, mut pointers) = (Vec::new(), BTreeSet::new());
        for (_, space) in &ranked {
            let room = Sites::MOST_STATIC_RANGES - ranges.len();
            self.is_full |= space.static_data.len() > room && space.lives();
            ranges.extend(space.static_data.iter().take(room).cloned());
            if pointers.len() < Sites::MOST_WAIT_EVENT_POINTERS {
                pointers.extend(space.wait_events);
            }
        }
        sites.set_static_data(ranges);
        sites.set_wait_event_pointers(pointers);
        self.spaces.extend(ranked);
    }
}
