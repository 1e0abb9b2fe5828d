//! `hostprof-feed`, and the end of a feed that sits in the recorder.
