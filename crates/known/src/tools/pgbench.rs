//! pgbench.

use super::tool::{Tool, TransactionLog};
use crate::databases::postgres;
use crate::program::{Operands, Program};

pub static PGBENCH: Tool = Tool {
    name: "pgbench",
    program: Program {
        names: "pgbench",
        switches: "
            -C -d -i -l -n -N -q -r -S -v --connect --initialize --log --no-vacuum --report-per-command
            --select-only --skip-some-updates --debug --exit-on-abort --failures-detailed
            --progress-timestamp --vacuum-all --verbose-errors",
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
    client_options: &["--client", "-c"],
    default_clients: Some(1),
    transaction_log: Some(TransactionLog {
        is_switch: turns_log_on,
        prefix_options: &["--log-prefix"],
        default_prefix: "pgbench_log",
    }),
    rate_options: &["--rate", "-R"],
    report_options: &["--progress", "-P"],
    advice: "give pgbench -P 1; it reports on stderr, which a pipe or a log gets only with 2>&1",
    login: &[
        ("*", "user", "-U"),
        ("*", "host", "-h"),
        ("*", "url", "--dbname operand"),
        ("*", "clients", "-c =1"),
    ],
    aliases: "
        --builtin=-b --client=-c --connect=-C --file=-f --host=-h --jobs=-j --latency-limit=-L --log=-l
        --no-vacuum=-n --port=-p --progress=-P --protocol=-M --rate=-R --report-per-command=-r --scale=-s
        --select-only=-S --skip-some-updates=-N --time=-T --transactions=-t --username=-U --vacuum-all=-v",
    defaults: "-M=simple -c=1 -j=1 --max-tries=1",
    repeated: "-b -f",
    incidental: "
        -T -t -P -r --progress-timestamp --log-prefix --aggregate-interval --random-seed --failures-detailed",
    ..Tool::UNKNOWN
};

/// `-l` may stand among other switches, as in `-nSl`.
fn turns_log_on(word: &str) -> bool {
    let letters = word.strip_prefix('-').unwrap_or_default();
    word == "--log" || letters.chars().take_while(|c| "CNSlnrv".contains(*c)).any(|c| c == 'l')
}
