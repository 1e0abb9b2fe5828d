//! The clock that a feed and a recorder share.

use nix::time::ClockId;
use std::time::Duration;

/// `CLOCK_MONOTONIC`.
pub fn now_us() -> i64 {
    ClockId::CLOCK_MONOTONIC.now().map_or(0, |now| Duration::from(now).as_micros() as i64)
}
