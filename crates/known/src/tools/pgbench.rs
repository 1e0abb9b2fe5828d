//! pgbench.

use super::tool::Tool;
use crate::databases::postgres;
use crate::program::{Operands, Program};

pub static PGBENCH: Tool = Tool {
    name: "pgbench",
    program: Program {
        names: "pgbench",
        switches: "
            -C -d -i -l -n -N -q -r -S -v --connect --initialize --log --no-vacuum --report-per-command
            --select-only --skip-some-updates",
        numbers: "-c -F -j -L -P -R -s -t -T client fillfactor progress random_seed",
        ports: "-p",
        keywords: "-b -I -M builtin init_steps",
        places: "-h -U",
        paths: "-f",
        assignments: "-D --define",
        operands: Operands::Database,
        ..Program::UNKNOWN
    },
    speaks: &[&postgres::PROTOCOL],
    multiplexes: true,
    rate_options: &["--rate=", "--rate", "-R"],
    report_options: &["--progress=", "-P"],
    advice: "give pgbench -P 1; it reports on stderr, which a pipe or a log gets only with 2>&1",
    ..Tool::UNKNOWN
};
