//! Lengths of time in options and in the configuration.

use std::time::Duration;

const LONGEST_DURATION: Duration = Duration::from_secs(366 * 24 * 3600);

/// A bare number is seconds, as it is for iostat.
pub fn parse_seconds(text: &str) -> Option<Duration> {
    match text.trim().parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    }
}

/// As [`parse_seconds`], for a time that something is to last.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let duration =
        parse_seconds(text).filter(|duration| !duration.is_zero() && *duration <= LONGEST_DURATION);
    duration.ok_or_else(|| "give a time above zero and up to a year, such as 500ms, 60s or 5m".into())
}
