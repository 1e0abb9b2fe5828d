//! Puts the times that a tool prints on our clock, from when its reports arrive. A report is never
//! early, so the smallest lag is the truest; no agreement between two hosts' clocks is needed.

use crate::runs::times;
use hostprof_recording::FeedWindow;
use std::collections::{HashMap, VecDeque};

/// Two lags this close confirm each other. A larger error is corrected in one step.
const AGREEMENT_US: i64 = 80_000;
const LAGS_KEPT: usize = 8;
/// A small error is worked off at this fraction of the time passed, too slowly to bend a rate.
const SLEW: i64 = 1000;

/// The clock of one run.
#[derive(Default)]
pub struct Clock {
    lags_us: VecDeque<i64>,
    observed_until_us: i64,
    /// Our time at the run's time zero.
    offset_us: Option<i64>,
    /// The end of each lane's last window, on the tool's clock and on ours.
    lane_ends_us: HashMap<u32, (i64, i64)>,
}

impl Clock {
    /// Takes in that the tool had reached `tool_us` by `now_us`.
    pub fn observe(&mut self, tool_us: i64, now_us: i64) {
        if self.lags_us.len() == LAGS_KEPT {
            self.lags_us.pop_front();
        }
        self.lags_us.push_back(now_us - tool_us);
        let passed_us = (tool_us - self.observed_until_us).max(0);
        self.observed_until_us += passed_us;

        let mut lags = Vec::from(self.lags_us.clone());
        lags.sort_unstable();
        // A lone small lag is a late report whose label was rounded up.
        let confirmed = lags.windows(2).find(|pair| pair[1] - pair[0] <= AGREEMENT_US).map(|pair| pair[0]);
        self.offset_us = match (self.offset_us, confirmed) {
            (Some(offset), Some(lag)) if (lag - offset).abs() <= AGREEMENT_US => {
                Some(offset + (lag - offset).clamp(-passed_us / SLEW, passed_us / SLEW))
            }
            (_, Some(lag)) => Some(lag),
            // With reports this far apart, waiting for a second lag would leave the recorder without figures
            // for too long.
            (None, None) if tool_us >= 5_000_000 => Some(lags[0]),
            (offset, None) => offset,
        };
    }

    pub fn offset_us(&self) -> Option<i64> {
        self.offset_us
    }

    /// Decides on what is known, because no more reports will come.
    pub fn settle(&mut self, fallback_us: i64) -> i64 {
        *self.offset_us.get_or_insert(self.lags_us.iter().copied().min().unwrap_or(fallback_us))
    }

    /// Moves a window to our clock. If a step of the clock makes it overlap the one before, the
    /// overlap is cut off with its share of the work, so that the rate stays true.
    pub fn place(&mut self, window: FeedWindow, offset_us: i64) -> Option<FeedWindow> {
        let length_us = window.end_us - window.start_us;
        let (mut start_us, end_us) = (window.start_us + offset_us, window.end_us + offset_us);
        let mut share = 1.0;
        if let Some(&(tool_end_us, our_end_us)) = self.lane_ends_us.get(&window.lane) {
            if tool_end_us == window.start_us && (start_us - our_end_us).abs() <= length_us / 100 {
                start_us = our_end_us;
            } else if start_us < our_end_us {
                start_us = our_end_us;
                share = (end_us - start_us) as f64 / length_us as f64;
            }
        }
        (end_us > start_us).then(|| {
            self.lane_ends_us.insert(window.lane, (window.end_us, end_us));
            FeedWindow { start_us, end_us, ..times(window, share) }
        })
    }
}
