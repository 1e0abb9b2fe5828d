//! Chooses the few names that get a series of their own.

use std::collections::{BTreeMap, BTreeSet};

/// A name's weight halves in this many seconds, so one that is dead gives way within minutes.
const HALF_LIFE_S: f64 = 60.0;
/// A newcomer has to be this much heavier than the name that it replaces, so that series are stable.
const ADVANTAGE: f64 = 2.0;
/// For each place, this many names are watched.
const CANDIDATES: usize = 8;

#[derive(Default)]
pub struct Heaviest {
    weights: BTreeMap<String, f64>,
    chosen: BTreeSet<String>,
}

impl Heaviest {
    pub fn add(&mut self, name: &str, weight: f64) {
        match self.weights.get_mut(name) {
            Some(total) => *total += weight,
            None => drop(self.weights.insert(name.into(), weight)),
        }
    }

    pub fn retain(&mut self, is_alive: impl Fn(&str) -> bool) {
        self.weights.retain(|name, _| is_alive(name));
    }

    /// Chooses anew after `seconds` have passed, and gives the names that have lost their place.
    pub fn choose(&mut self, places: usize, seconds: f64) -> Vec<String> {
        let standing = |(name, weight): &(String, f64)| {
            let is_chosen = self.chosen.contains(name);
            (if is_chosen { weight * ADVANTAGE } else { *weight }, is_chosen)
        };
        let mut ranked = Vec::from_iter(std::mem::take(&mut self.weights));
        ranked.sort_by(|a, b| standing(b).partial_cmp(&standing(a)).unwrap_or(std::cmp::Ordering::Equal));
        ranked.truncate(places * CANDIDATES);
        let chosen = ranked.iter().take(places).map(|(name, _)| name.clone()).collect();
        let decay = 0.5f64.powf(seconds / HALF_LIFE_S);
        self.weights = ranked.into_iter().map(|(name, weight)| (name, weight * decay)).collect();
        std::mem::replace(&mut self.chosen, chosen).into_iter().filter(|name| !self.has(name)).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.chosen.contains(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_any_churn_the_heaviest_has_a_place_and_the_table_is_bounded() {
        let mut table = Heaviest::default();
        for number in 0..20_000 {
            table.add(&format!("brief-{number}"), 1.0);
            table.choose(3, 1.0);
        }
        table.add("hot", 5.0);
        assert_eq!(table.choose(3, 1.0).len(), 1);
        assert!(table.has("hot") && table.chosen.len() == 3 && table.weights.len() <= 3 * CANDIDATES);
    }
}
