//! Feeds lined up on one time axis.
