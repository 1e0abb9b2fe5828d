//! Gives shapes their numbers in a recording, within bounds on memory and on the bytes written.

use crate::ration::{Bucket, Ration};
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};

/// What a definition takes in a recording, besides the shape.
const DEFINITION_BYTES: usize = 48;
/// Beyond this many, only heavy shapes are named.
const MAX_NAMED_AT_SIGHT: usize = 10_000;
const MAX_NAMED: usize = 14_000;
const FORGET_AFTER_S: f64 = 3600.0;
const SWEEP_EVERY_S: f64 = 60.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbered {
    Known(u32),
    /// The caller writes the definition.
    New(u32),
    /// The time goes to "other statements".
    Unnamed,
}

/// The recorder's table of shapes. It holds their hashes, not their text.
pub struct Shapes {
    named: HashMap<u64, Named>,
    next_number: u32,
    ration: Ration,
    now_s: f64,
    swept_s: f64,
    last_unnamed_s: f64,
}

struct Named {
    number: u32,
    last_seen_s: f64,
}

impl Default for Shapes {
    fn default() -> Self {
        Self {
            named: HashMap::new(),
            next_number: 0,
            ration: Ration::new(Bucket::full(1_000_000.0, 150.0), Bucket::full(200_000.0, 350.0)),
            now_s: 0.0,
            swept_s: 0.0,
            last_unnamed_s: f64::NEG_INFINITY,
        }
    }
}

impl Shapes {
    /// Counts `weight_us` of time for a shape. `now_s` is any clock that starts at or above zero.
    pub fn number(&mut self, shape: &str, weight_us: u64, now_s: f64) -> Numbered {
        self.advance(now_s);
        let mut hasher = DefaultHasher::new();
        hasher.write(shape.as_bytes());
        let hash = hasher.finish();
        if let Some(named) = self.named.get_mut(&hash) {
            named.last_seen_s = self.now_s;
            self.ration.count(weight_us as f64);
            return Numbered::Known(named.number);
        }
        let cost = (shape.len() + DEFINITION_BYTES) as f64;
        if !self.ration.admits(hash, weight_us as f64, cost, self.named.len() < MAX_NAMED_AT_SIGHT) {
            self.last_unnamed_s = self.now_s;
            return Numbered::Unnamed;
        }
        if self.named.len() >= MAX_NAMED {
            self.forget_least_recent();
        }
        let number = self.next_number;
        self.next_number = number.wrapping_add(1);
        self.named.insert(hash, Named { number, last_seen_s: self.now_s });
        Numbered::New(number)
    }

    /// Whether a shape went unnamed in the hour before the latest call.
    pub fn is_full(&self) -> bool {
        self.now_s - self.last_unnamed_s < FORGET_AFTER_S
    }

    fn advance(&mut self, now_s: f64) {
        if !now_s.is_finite() || now_s <= self.now_s {
            return;
        }
        self.ration.advance(now_s);
        self.now_s = now_s;
        if now_s - self.swept_s >= SWEEP_EVERY_S {
            self.swept_s = now_s;
            self.named.retain(|_, named| now_s - named.last_seen_s < FORGET_AFTER_S);
        }
    }

    fn forget_least_recent(&mut self) {
        let mut by_age: Vec<_> = self.named.iter().map(|(hash, named)| (named.last_seen_s, *hash)).collect();
        let (oldest, ..) = by_age.select_nth_unstable_by(MAX_NAMED / 10, |a, b| a.0.total_cmp(&b.0));
        for (_, hash) in oldest {
            self.named.remove(hash);
        }
    }
}
