//! `hostprof-feed`.

pub mod cli;
mod logs;

use crate::arguments::SocketArg;
use hostprof_recorder::feeds::{self as link, self as load, self as tap, exit_code, now_us};
use hostprof_recorder::say_as as say;

fn printable(text: &str, _: usize) -> String {
    hostprof_recording::printable(text)
}
