//! Chooses the sites to retire: the dead ones, and in a crowded table the light ones.

use hostprof_bpf::sched::{CHILDREN_PER_DOUBLING, EARNING_PERIOD_SHIFT, FIRST_PRICE_NS, FREE_CHILDREN};
use std::collections::HashMap;
use std::time::Duration;

/// Weight fades with this time constant, so that it compares with what a candidate earns in a period.
pub const EARNING_PERIOD: Duration = Duration::from_nanos(1 << EARNING_PERIOD_SHIFT);
/// How long an unused site is kept: where there is room, among many siblings, and in a table half full.
const KEPT_WITH_ROOM: Duration = Duration::from_mins(10);
const KEPT_AMONG_MANY: Duration = Duration::from_secs(30);
const KEPT_WHEN_CROWDED: Duration = Duration::from_secs(1);
/// A site stays until its weight is this many times under its price, so that it does not come and go.
const PRICE_MARGIN: f64 = 4.0;

/// The time that a newcomer must have waited to be given a site. `site_table.h` has the same rule.
#[derive(Clone, Copy)]
pub struct Prices {
    pub free: usize,
    pub per_doubling: usize,
}

impl Prices {
    const OF_CHILDREN: Self = Self { free: FREE_CHILDREN, per_doubling: CHILDREN_PER_DOUBLING };

    pub fn of_table(capacity: usize) -> Self {
        Self { free: capacity * 3 / 4, per_doubling: capacity / 64 }
    }

    fn nanoseconds(self, taken: usize) -> f64 {
        let doublings = taken.checked_sub(self.free).map(|past| past / self.per_doubling);
        doublings.map_or(0.0, |doublings| (FIRST_PRICE_NS << doublings.min(32)) as f64)
    }
}

/// What a live site has been used for lately.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// The parent's slot, and the pool of its children that this one is in.
    pub parent: Option<(usize, usize)>,
    /// Nanoseconds of thread time, fading.
    pub weight: f64,
    pub age: Duration,
    pub unused_for: Duration,
    /// A thread is at the site.
    pub is_occupied: bool,
}

/// Takes each live site's slot and usage, and gives the slots to retire.
pub fn choose(own: &HashMap<usize, Usage>, capacity: usize) -> Vec<usize> {
    let mut sites = Vec::from_iter(with_descendants(own));
    sites.sort_by(|(_, one), (_, other)| other.weight.total_cmp(&one.weight));
    let mut siblings = HashMap::<_, usize>::new();
    sites.iter().filter_map(|(_, site)| site.parent).for_each(|pool| *siblings.entry(pool).or_default() += 1);

    let mut heavier_siblings = HashMap::<_, usize>::new();
    let mut retired = Vec::new();
    for (rank, (slot, site)) in sites.iter().enumerate() {
        let mut price = Prices::of_table(capacity).nanoseconds(rank);
        let mut kept_for = if sites.len() > capacity / 2 { KEPT_WHEN_CROWDED } else { KEPT_WITH_ROOM };
        if let Some(pool) = site.parent {
            let heavier = heavier_siblings.entry(pool).or_default();
            price = price.max(Prices::OF_CHILDREN.nanoseconds(*heavier));
            *heavier += 1;
            if siblings[&pool] >= FREE_CHILDREN {
                kept_for = kept_for.min(KEPT_AMONG_MANY);
            }
        }
        let is_light = site.age > EARNING_PERIOD && site.weight * PRICE_MARGIN < price;
        if !site.is_occupied && (site.unused_for >= kept_for || is_light) {
            retired.push(*slot);
        }
    }
    retired
}

/// A parent is in use for as long as a child is, since the search for the child passes through it.
fn with_descendants(own: &HashMap<usize, Usage>) -> HashMap<usize, Usage> {
    let mut whole = own.clone();
    for site in own.values() {
        let mut parent = site.parent;
        while let Some(ancestor) = parent.and_then(|(slot, _)| whole.get_mut(&slot)) {
            ancestor.weight += site.weight;
            ancestor.unused_for = ancestor.unused_for.min(site.unused_for);
            ancestor.is_occupied |= site.is_occupied;
            parent = ancestor.parent;
        }
    }
    whole
}

#[cfg(test)]
mod tests {
    use super::*;

    fn used(parent: Option<usize>, weight: f64, unused_s: u64) -> Usage {
        let (age, unused_for) = (Duration::from_hours(1), Duration::from_secs(unused_s));
        Usage { parent: parent.map(|slot| (slot, 0)), weight, age, unused_for, is_occupied: false }
    }

    fn retired(sites: impl IntoIterator<Item = Usage>, capacity: usize) -> Vec<usize> {
        let mut slots = choose(&sites.into_iter().enumerate().collect(), capacity);
        slots.sort_unstable();
        slots
    }

    #[test]
    fn a_dead_site_goes_unless_a_thread_or_a_child_holds_it() {
        let occupied = Usage { is_occupied: true, ..used(None, 0.0, 3600) };
        let dead = used(None, 0.0, 3600);
        let sites =
            [dead, used(Some(0), 0.0, 3600), used(Some(1), 1.0, 0), occupied, dead, used(None, 0.0, 5)];
        assert_eq!(retired(sites, 4096), [4]);
    }

    #[test]
    fn a_crowded_table_soon_gives_up_what_is_unused() {
        let sites = (0..3000).map(|slot| used(None, 1e6, if slot < 100 { 0 } else { 2 }));
        assert_eq!(retired(sites, 4096), Vec::from_iter(100..3000));
    }

    #[test]
    fn of_many_children_in_use_the_heaviest_stay_and_not_the_first() {
        let children = (1..=200).map(|slot| used(Some(0), if slot > 130 { 1e9 } else { 1e3 }, 0));
        assert_eq!(retired([used(None, 0.0, 0)].into_iter().chain(children), 4096), Vec::from_iter(1..=130));
    }
}
