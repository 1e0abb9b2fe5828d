//! mysqlslap and mariadb-slap.

use super::tool::Tool;
use crate::Program;
use crate::databases::mysql;

pub static MYSQLSLAP: Tool = Tool {
    name: "mysqlslap",
    program: Program {
        names: "mysqlslap mariadb-slap",
        switches: "-a -C -s -T -v",
        numbers: "-c -i -x -y auto_generate_sql_* number_* commit detach",
        ports: "-P",
        keywords: "-e",
        places: "-h -u",
        paths: "-S",
        secrets: "-q",
        ..Program::UNKNOWN
    },
    login: &[
        ("*", "user", "-u"),
        ("*", "password", "-p"),
        ("*", "dbname", "--create-schema"),
        ("*", "defaults-file", "--defaults-file --defaults-extra-file"),
        ("*", "options-only", "--no-defaults"),
        ("*", "clients", "-c =1"),
    ],
    aliases: "
        --auto-generate-sql=-a --compress=-C --concurrency=-c --engine=-e --host=-h --iterations=-i
        --password=-p --port=-P --query=-q --socket=-S --user=-u",
    defaults: "-c=1 --detach=0 --commit=0",
    incidental: "-h -S -i -s -v --csv",
    speaks: &[&mysql::PROTOCOL],
    repeat_options: &["--iterations", "-i"],
    advice: "mysqlslap prints only a summary, at its end; `hostprof-feed poll` beside it gives throughput over time",
    ..Tool::UNKNOWN
};

/// The types of load, as `--csv` names them.
pub const LOAD_TYPES: [&str; 6] = ["query", "mixed", "key", "read", "update", "write"];
