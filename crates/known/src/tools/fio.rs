//! fio.

use super::tool::Tool;
use crate::Program;

pub static FIO: Tool = Tool {
    name: "fio",
    program: Program {
        names: "fio",
        numbers: "bs bsrange fdatasync fsync iodepth* numjobs nrfiles rwmixread rwmixwrite",
        keywords: "ioengine rw readwrite",
        verbs: "*.fio",
        ..Program::UNKNOWN
    },
    is_embedded: true,
    ..Tool::UNKNOWN
};
