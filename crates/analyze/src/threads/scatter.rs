//! The error that tracing in slices adds to a figure. The ticks are dealt into groups, and the error
//! comes from how the groups disagree. Real changes from tick to tick count too, so it errs on the high side.

use foldhash::HashMap;
use hostprof_recording::ThreadTick;

/// A prime, so that a job that runs every few ticks falls into every group.
const GROUPS: usize = 11;

/// How far each group's part of a figure lies from what its length would give. Figures that are
/// added up have these added up, so that errors which go together or cancel out do so here too.
#[derive(Clone, Copy, Debug, Default)]
pub struct Deviations([f64; GROUPS]);

#[derive(Default)]
pub struct Scatter {
    ticks: usize,
    /// By group: the seconds that were not traced, and each site's estimate for them.
    untraced: [f64; GROUPS],
    sites: HashMap<usize, [[f64; GROUPS]; 3]>,
}

#[derive(Clone, Copy)]
pub enum State {
    Asleep,
    Running,
    Queued,
}

impl Deviations {
    pub fn add(&mut self, more: Self, factor: f64) {
        self.0.iter_mut().zip(more.0).for_each(|(sum, deviation)| *sum += deviation * factor);
    }
}

impl Scatter {
    pub fn add(&mut self, tick: &ThreadTick, seconds: f64) {
        if tick.untraced == 0 {
            return;
        }
        let (group, untraced) = (self.ticks % GROUPS, (tick.untraced as f64 / 1e6).min(seconds));
        self.ticks += 1;
        self.untraced[group] += untraced;
        let mut add = |site: u64, state: State, microseconds: u64| {
            let estimated = microseconds as f64 / 1e6 * untraced / seconds;
            self.sites.entry(site as usize).or_default()[state as usize][group] += estimated;
        };
        tick.waits.iter().for_each(|[site, asleep, _]| add(*site, State::Asleep, *asleep));
        for [site, running, queued] in tick.running.iter() {
            add(*site, State::Running, *running);
            add(*site, State::Queued, *queued);
        }
    }

    pub fn untraced_seconds(&self) -> f64 {
        self.untraced.iter().sum()
    }

    pub fn of(&self, site: usize, state: State) -> Deviations {
        let Some(seconds) = self.sites.get(&site).map(|states| states[state as usize]) else {
            return Deviations::default();
        };
        let rate = seconds.iter().sum::<f64>() / self.untraced_seconds();
        Deviations(std::array::from_fn(|group| seconds[group] - rate * self.untraced[group]))
    }

    /// The standard error in seconds: 0 if all was traced, and None if one tick alone was not.
    pub fn error(&self, deviations: Deviations) -> Option<f64> {
        let groups = self.ticks.min(GROUPS) as f64;
        let squares: f64 = deviations.0.iter().map(|deviation| deviation.powi(2)).sum();
        (self.ticks != 1).then(|| (squares * groups / (groups - 1.0).max(1.0)).sqrt())
    }
}

#[test]
fn the_error_is_that_of_the_estimates_and_cancels_where_they_do() {
    let mut random = fastrand::Rng::with_seed(5);
    let (mut squared_misses, mut squared_errors) = (0.0, 0.0);
    for _ in 0..400 {
        let (mut scatter, mut total) = (Scatter::default(), 0.0);
        for _ in 0..30 {
            // A thread is at one of two sites, and a slice cannot tell that it is half and half.
            let us = random.u64(..=1_000_000);
            let waits = [[0, us, 1], [1, 1_000_000 - us, 1]].into_iter().collect();
            scatter.add(&ThreadTick { untraced: 1_000_000, waits, ..ThreadTick::default() }, 1.0);
            total += us as f64 / 1e6;
        }
        let mut deviations = scatter.of(0, State::Asleep);
        squared_misses += (total - 15.0).powi(2);
        squared_errors += scatter.error(deviations).unwrap().powi(2);
        deviations.add(scatter.of(1, State::Asleep), 1.0);
        assert!(scatter.error(deviations).unwrap() < 1e-9);
    }
    let ratio = (squared_errors / squared_misses).sqrt();
    assert!((0.9..1.1).contains(&ratio), "{ratio}");
}
