//! Sentences that back a cause with what the host showed.

use super::Span;
use crate::causes::Cause;
pub fn device(_name: &str, _before: &[Span], _after: &[Span]) -> Vec<String> {
    Vec::new()
}
pub fn settings(_cause: Cause, _before: &[Span], _after: &[Span]) -> Vec<String> {
    Vec::new()
}
pub fn link_is_full(_runs: &[Span]) -> bool {
    false
}
pub fn memory(_before: &[Span], _after: &[Span]) -> Vec<String> {
    Vec::new()
}
pub fn network(_before: &[Span], _after: &[Span]) -> Vec<String> {
    Vec::new()
}
pub fn throttling(_before: &[Span], _after: &[Span]) -> Vec<String> {
    Vec::new()
}
pub fn steal(_before: &[Span], _after: &[Span]) -> Vec<String> {
    Vec::new()
}
pub fn cpu(_before: &[Span], _after: &[Span]) -> Vec<String> {
    Vec::new()
}
