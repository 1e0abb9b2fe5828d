//! fio.

use super::tool::Tool;
use crate::Program;

pub static FIO: Tool = Tool {
    name: "fio",
    program: Program {
        names: "fio",
        numbers: "bs bsrange fdatasync fsync iodepth* numjobs nrfiles rwmixread rwmixwrite",
        keywords: "eta ioengine rw readwrite",
        verbs: "*.fio",
        ..Program::UNKNOWN
    },
    is_embedded: true,
    rate_options: &["--rate", "--rate_iops"],
    report_options: &["--status-interval"],
    advice: "give fio --status-interval=1, with its usual output or with --output-format=json",
    ..Tool::UNKNOWN
};

/// The values of `rw`.
pub const PATTERNS: [&str; 11] = [
    "read",
    "write",
    "trim",
    "randread",
    "randwrite",
    "randtrim",
    "rw",
    "readwrite",
    "randrw",
    "trimwrite",
    "randtrimwrite",
];
/// The engines that keep `iodepth` requests in flight.
pub const ASYNCHRONOUS_ENGINES: [&str; 7] =
    ["libaio", "io_uring", "io_uring_cmd", "posixaio", "rbd", "rados", "xnvme"];
