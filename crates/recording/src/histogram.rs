//! Latency histograms. Their buckets divide each doubling of nanoseconds into equal steps.

use crate::pack::pack_fields;
use serde::{Deserialize, Serialize};

/// Four buckets to each doubling, as the kernel counts waits.
pub type Histogram = Buckets<2>;
/// 64 buckets to each doubling, so that a benchmark's percentiles are right to within 1.6%.
pub type FineHistogram = Buckets<6>;

/// Counts by bucket. Stored as `[first bucket, count, count, ...]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Vec<u64>", try_from = "Vec<u64>")]
pub struct Buckets<const STEP_BITS: u32> {
    first: usize,
    counts: Vec<u64>,
}

pack_fields!(Histogram { first, counts });
pack_fields!(FineHistogram { first, counts });

impl<const STEP_BITS: u32> Buckets<STEP_BITS> {
    pub const BUCKETS_PER_DOUBLING: usize = 1 << STEP_BITS;
    const BUCKETS: usize = 63 * Self::BUCKETS_PER_DOUBLING;

    /// The position of the highest set bit, followed by the `STEP_BITS` bits below it.
    pub fn bucket_of(nanoseconds: u64) -> usize {
        let nanoseconds = nanoseconds.clamp(1 << STEP_BITS, u64::MAX >> 1);
        let power = nanoseconds.ilog2();
        let step = (nanoseconds >> (power - STEP_BITS)) as usize % Self::BUCKETS_PER_DOUBLING;
        power as usize * Self::BUCKETS_PER_DOUBLING + step
    }

    /// The least nanoseconds that fall in `bucket`.
    pub fn lower_bound(bucket: usize) -> f64 {
        let steps = Self::BUCKETS_PER_DOUBLING;
        2f64.powi((bucket / steps) as i32) * (1.0 + (bucket % steps) as f64 / steps as f64)
    }

    /// Says what is wrong with the numbers that a file gives for a histogram.
    pub(crate) fn check(stored: &[u64]) -> Result<(), &'static str> {
        let (first, counts) = stored.split_first().ok_or("a histogram lacks its first bucket")?;
        let fits = (*first as usize).saturating_add(counts.len()) <= Self::BUCKETS;
        fits.then_some(()).ok_or("a histogram has a bucket past the last")
    }

    pub fn add(&mut self, bucket: usize, count: u64) {
        if count == 0 {
            return;
        }
        if self.counts.is_empty() {
            self.first = bucket;
        } else if bucket < self.first {
            self.counts.splice(..0, std::iter::repeat_n(0, self.first - bucket));
            self.first = bucket;
        }
        let index = bucket - self.first;
        if index >= self.counts.len() {
            self.counts.resize(index + 1, 0);
        }
        self.counts[index] = self.counts[index].saturating_add(count);
    }

    pub fn merge(&mut self, other: &Self) {
        for (bucket, count) in other.buckets() {
            self.add(bucket, count);
        }
    }

    /// The buckets that hold something, with their counts.
    pub fn buckets(&self) -> impl DoubleEndedIterator<Item = (usize, u64)> + '_ {
        let buckets = self.counts.iter().enumerate();
        buckets.filter(|(_, count)| **count > 0).map(|(index, count)| (self.first + index, *count))
    }

    pub fn count(&self) -> u64 {
        self.counts.iter().fold(0, |sum, count| sum.saturating_add(*count))
    }

    pub fn is_empty(&self) -> bool {
        self.buckets().next().is_none()
    }

    /// Nanoseconds at `fraction` (0 to 1) of the events, interpolated inside the bucket.
    pub fn quantile(&self, fraction: f64) -> Option<f64> {
        let mut rank = fraction * self.count() as f64;
        let (last, _) = self.buckets().next_back()?;
        let (bucket, count) = self.buckets().find(|&(bucket, count)| {
            let inside = rank <= count as f64 || bucket == last;
            if !inside {
                rank -= count as f64;
            }
            inside
        })?;
        let (low, high) = (Self::lower_bound(bucket), Self::lower_bound(bucket + 1));
        Some(low + (high - low) * (rank / count as f64).min(1.0))
    }
}

impl<const STEP_BITS: u32> From<Buckets<STEP_BITS>> for Vec<u64> {
    fn from(histogram: Buckets<STEP_BITS>) -> Self {
        std::iter::once(histogram.first as u64).chain(histogram.counts).collect()
    }
}

impl<const STEP_BITS: u32> TryFrom<Vec<u64>> for Buckets<STEP_BITS> {
    type Error = &'static str;

    fn try_from(mut counts: Vec<u64>) -> Result<Self, Self::Error> {
        Self::check(&counts)?;
        Ok(Self { first: counts.remove(0) as usize, counts })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_lie_in_the_bucket_of_the_exact_value() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut values: Vec<u64> =
                (0..random.usize(1..300)).map(|_| 4 + (random.u64(..) >> random.u32(24..64))).collect();
            let mut histogram = Histogram::default();
            values.iter().for_each(|value| histogram.add(Histogram::bucket_of(*value), 1));
            values.sort_unstable();
            for fraction in [0.5, 0.99, 1.0] {
                let exact = values[(fraction * values.len() as f64).ceil() as usize - 1];
                let bucket = Histogram::bucket_of(exact);
                let bounds = Histogram::lower_bound(bucket)..=Histogram::lower_bound(bucket + 1);
                assert!(bounds.contains(&(exact as f64)));
                assert!(bounds.contains(&histogram.quantile(fraction).unwrap()));
            }
        }
        assert_eq!(Histogram::default().quantile(0.5), None);
    }
}
