//! Copied stacks as named frames.
