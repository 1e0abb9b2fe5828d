//! mysqlslap and mariadb-slap.

use super::tool::Tool;
use crate::Program;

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
    ..Tool::UNKNOWN
};
