//! Shares out the room that a recording has for definitions: at first to all comers, and then by weight.

use crate::heavy_hitters::HeavyHitters;

pub struct Ration {
    /// Pays at first sight, however light the newcomer is.
    allowance: Bucket,
    /// Pays for heavy ones once the allowance is spent.
    reserve: Bucket,
    refused: HeavyHitters,
    now_s: f64,
}

/// A token bucket of bytes.
pub struct Bucket {
    bytes: f64,
    capacity: f64,
    bytes_per_s: f64,
}

impl Bucket {
    pub fn full(capacity: f64, bytes_per_s: f64) -> Self {
        Self { bytes: capacity, capacity, bytes_per_s }
    }

    fn refill(&mut self, elapsed_s: f64) {
        self.bytes = self.capacity.min(self.bytes + elapsed_s * self.bytes_per_s);
    }

    /// Pays if the cost is within the given share of what is left.
    fn pay(&mut self, cost: f64, share: f64) -> bool {
        let can_pay = cost <= self.bytes * share;
        if can_pay {
            self.bytes -= cost;
        }
        can_pay
    }
}

impl Ration {
    pub fn new(allowance: Bucket, reserve: Bucket) -> Self {
        Self { allowance, reserve, refused: HeavyHitters::default(), now_s: 0.0 }
    }

    /// `now_s` never falls.
    pub fn advance(&mut self, now_s: f64) {
        let elapsed_s = now_s - std::mem::replace(&mut self.now_s, now_s);
        self.allowance.refill(elapsed_s);
        self.reserve.refill(elapsed_s);
        self.refused.age(now_s);
    }

    /// Counts the weight of something that is defined already.
    pub fn count(&mut self, weight: f64) {
        self.refused.add_to_total(weight);
    }

    /// Counts a newcomer's weight, and pays for its definition if it may have one.
    pub fn admits(&mut self, hash: u64, weight: f64, bytes: f64, has_room_for_light: bool) -> bool {
        let share = self.refused.add(hash, weight);
        // Each may spend its share of the reserve, so light ones can never use up what a heavy one needs.
        let is_paid =
            (has_room_for_light && self.allowance.pay(bytes, 1.0)) || self.reserve.pay(bytes, share);
        if is_paid {
            self.refused.remove(hash);
        }
        is_paid
    }
}
