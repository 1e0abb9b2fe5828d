//! Finds the heaviest keys of a stream in fixed memory: Misra and Gries's summary, weighted, in small buckets.

const BUCKETS: usize = 4096;
const HALF_LIFE_S: f64 = 10.0;

#[derive(Clone, Copy, Default)]
struct Counter {
    hash: u64,
    weight: f64,
}

pub struct HeavyHitters {
    buckets: Vec<[Counter; 4]>,
    total: f64,
    aged_s: f64,
}

impl Default for HeavyHitters {
    fn default() -> Self {
        Self { buckets: vec![Default::default(); BUCKETS], total: 0.0, aged_s: 0.0 }
    }
}

impl HeavyHitters {
    /// Counts weight whose key needs no watching.
    pub fn add_to_total(&mut self, weight: f64) {
        self.total += weight;
    }

    /// Gives a lower bound on the key's share of the recent weight.
    pub fn add(&mut self, hash: u64, weight: f64) -> f64 {
        self.total += weight;
        let total = self.total.max(1.0);
        let bucket = &mut self.buckets[hash as usize % BUCKETS];
        if let Some(counter) = bucket.iter_mut().find(|counter| counter.hash == hash) {
            counter.weight += weight;
            return counter.weight / total;
        }
        let cancelled = bucket.iter().map(|counter| counter.weight).fold(weight, f64::min);
        bucket.iter_mut().for_each(|counter| counter.weight -= cancelled);
        if let Some(free) = bucket.iter_mut().find(|counter| counter.weight <= 0.0) {
            *free = Counter { hash, weight: weight - cancelled };
        }
        weight / total
    }

    pub fn remove(&mut self, hash: u64) {
        let bucket = &mut self.buckets[hash as usize % BUCKETS];
        bucket.iter_mut().filter(|counter| counter.hash == hash).for_each(|counter| counter.weight = 0.0);
    }

    pub fn age(&mut self, now_s: f64) {
        let half_lives = (now_s - self.aged_s) / HALF_LIFE_S;
        if half_lives >= 0.5 {
            let factor = 0.5f64.powf(half_lives);
            self.buckets.iter_mut().flatten().for_each(|counter| counter.weight *= factor);
            self.total *= factor;
            self.aged_s = now_s;
        }
    }
}
