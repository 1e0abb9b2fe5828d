//! A figure tick by tick.

use hostprof_recording::Ticks;

/// Values are worked out for this many ticks at a time, so that a week of every figure is never in memory.
const BATCH_TICKS: usize = 2048;

pub(super) type Values<'a> = Box<dyn Fn(Ticks) -> Vec<Option<f64>> + 'a>;

pub struct Timeline<'a> {
    /// Such as `target.cpu` or `disk.vda.w_await`.
    pub key: String,
    pub label: String,
    pub unit: &'static str,
    /// The key without its device or other instance, such as `target.cpu` or `w_await`.
    pub name: &'static str,
    /// The help of its first metric, as the recording holds it.
    pub metric_help: String,
    /// A key of [`Section`](super::Section), or `disk`.
    pub section: &'static str,
    pub headline: bool,
    pub(crate) values: Values<'a>,
}

impl Timeline<'_> {
    /// One for each tick: None where it was not measured.
    pub fn values(&self, ticks: Ticks) -> impl Iterator<Item = Option<f64>> {
        in_batches(ticks, &self.values)
    }

    /// Whether it has different values in these ticks.
    pub fn moves(&self, ticks: Ticks) -> bool {
        let mut values = self.values(ticks);
        values.next().is_some_and(|first| values.any(|value| value != first))
    }

    pub(super) fn is_measured(&self, ticks: Ticks) -> bool {
        self.values(ticks).any(|value| value.is_some())
    }
}

pub(super) fn in_batches(
    ticks: Ticks,
    values: impl Fn(Ticks) -> Vec<Option<f64>>,
) -> impl Iterator<Item = Option<f64>> {
    let end = ticks.end;
    ticks.step_by(BATCH_TICKS).flat_map(move |start| values(start..end.min(start + BATCH_TICKS)))
}
