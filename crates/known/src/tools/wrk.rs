//! wrk and wrk2.

use super::tool::Tool;
use crate::Program;

pub static WRK: Tool = Tool {
    name: "wrk",
    program: Program {
        names: "wrk wrk2",
        switches: "-B -L -U --latency --u_latency --batch_latency",
        numbers: "-c -d -R -t -T",
        paths: "-s --script",
        secrets: "-H --header",
        ..Program::UNKNOWN
    },
    multiplexes: true,
    rate_options: &["--rate", "-R"],
    advice: "wrk prints only a summary, when its duration has passed",
    incidental: "-d --duration -L --latency -U --u_latency",
    ..Tool::UNKNOWN
};
