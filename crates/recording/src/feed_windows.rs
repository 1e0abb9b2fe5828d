//! The windows of all feeds of a recording.

use crate::pack::pack_fields;
use crate::packed::Packed;
use crate::{FeedWindow, Spill, Tail};

/// In the order of the file. They are unpacked anew each time that they are gone through.
#[derive(Clone, Debug, Default)]
pub struct FeedWindows {
    windows: Packed<FeedWindow>,
    count: usize,
}

impl FeedWindows {
    pub(crate) fn new(spill: &Spill) -> Self {
        Self { windows: Packed::new(spill), count: 0 }
    }

    pub fn push(&mut self, window: FeedWindow) {
        self.windows.push(self.count, &window);
        self.count += 1;
    }

    pub fn iter(&self) -> impl Iterator<Item = FeedWindow> + use<'_> {
        self.windows.near(0).map(|(_, window)| window)
    }

    pub fn to_vec(&self) -> Vec<FeedWindow> {
        self.iter().collect()
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }
}

impl Extend<FeedWindow> for FeedWindows {
    fn extend<I: IntoIterator<Item = FeedWindow>>(&mut self, windows: I) {
        windows.into_iter().for_each(|window| self.push(window));
    }
}

pack_fields!(Tail { operation, percentiles_us, histograms });
pack_fields!(FeedWindow {
    feed,
    lane,
    start_us,
    end_us,
    ops,
    queries,
    errors,
    clients,
    mean_latency_us,
    percentile_latency_us,
    tails,
});
