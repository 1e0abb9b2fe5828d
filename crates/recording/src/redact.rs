//! Takes passwords and query text out of what is about to be recorded.
