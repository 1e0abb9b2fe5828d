//! `hostprof ab`, on jobs whose length is known and on servers with a planted slowdown.

mod jobs;
mod rig;
mod servers;
