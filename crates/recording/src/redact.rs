//! Keeps passwords and query text out of recordings.
//!
//! No list of secret options is complete, so a value is kept only where it is plainly harmless: a
//! number, a word such as `on`, or a plain word under an option known to hold no secret.

/// Stands for what was left out.
pub const HIDDEN: &str = "***";

/// Parts of the name of an option whose value is never kept.
const SECRET: &[&str] = &[
    "pass",
    "pwd",
    "secret",
    "token",
    "auth",
    "credential",
    "conninfo",
    "dsn",
    "apikey",
    "private",
    "eval",
    "execute",
    "command",
    "statement",
    "init",
];
/// Last words of the name of an option that is secret unless they are followed by another word.
const SECRET_LAST: &[&str] = &["key", "keys", "pw", "pin", "query", "sql", "salt", "seed", "account"];
/// Words in the name of an option that holds a path, a name or a choice.
const HARMLESS: &[&str] = &[
    "dir",
    "datadir",
    "basedir",
    "tmpdir",
    "directory",
    "directories",
    "path",
    "dbpath",
    "logpath",
    "file",
    "filename",
    "config",
    "socket",
    "unixsocket",
    "host",
    "address",
    "addresses",
    "bind",
    "server",
    "db",
    "dbname",
    "database",
    "user",
    "username",
    "driver",
    "engine",
    "ioengine",
    "method",
    "mode",
    "type",
    "policy",
    "level",
    "format",
    "protocol",
    "isolation",
    "handling",
    "benchmarks",
    "workload",
    "builtin",
    "test",
    "tests",
    "name",
    "rw",
    "compression",
    "compressor",
    "charset",
    "collation",
    "log",
    "bin",
    "pages",
    "commit",
    "appendfsync",
    "distribution",
    "requestdistribution",
    "pattern",
    "ratio",
    "libraries",
    "url",
    "uri",
    "style",
    "buffering",
    "algorithm",
];
const CHOICES: &[&str] =
    &["on", "off", "yes", "no", "true", "false", "auto", "none", "always", "never", "try"];
/// Programs whose `-c` takes code.
const INTERPRETERS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh", "su", "psql", "python", "python3"];

/// A command line less its passwords and query text.
pub fn command(argv: &[String]) -> Vec<String> {
    let mut kept = Vec::with_capacity(argv.len());
    // The latest word that names a program, since `sudo`, `taskset` and the like may come first.
    let mut program = "";
    let mut previous = "";
    let mut hide_rest = false;
    for (position, word) in argv.iter().enumerate() {
        let after_secret =
            previous.starts_with('-') && !previous.contains('=') && takes_secret(program, previous);
        kept.push(if hide_rest || (after_secret && !is_long_option(word)) {
            HIDDEN.into()
        } else if let Some((name, value)) = word.split_once('=').filter(|(name, _)| is_name(name)) {
            let is_attached = !name.starts_with("--") && name.starts_with('-') && !name.starts_with("-D");
            match short_option(name).filter(|(flag, _)| is_attached && takes_secret(program, flag)) {
                Some((flag, _)) => format!("{flag}{HIDDEN}"),
                None => format!("{name}={}", option(name, value)),
            }
        } else if let Some((flag, _)) = short_option(word).filter(|(flag, _)| takes_secret(program, flag)) {
            format!("{flag}{HIDDEN}")
        } else if word.contains("://") {
            url(word)
        } else if is_long_option(previous) && !previous.contains('=') && !word.starts_with('-') {
            // Either that option's value, or an operand after a switch.
            if is_verb(word) { word.clone() } else { option(previous, word) }
        } else if position == 0 || (is_plain(word) && !is_login(word)) {
            word.clone()
        } else {
            HIDDEN.into()
        });
        let name = word.rsplit('/').next().unwrap_or(word);
        if position == 0 || (!previous.starts_with('-') && is_known_program(name)) {
            program = name;
        }
        // What follows a Redis command is its keys and values, or the password of AUTH.
        let is_operand = !word.starts_with('-') && !previous.starts_with('-') && program != name;
        hide_rest |= is_redis_client(program) && is_operand;
        previous = word;
    }
    kept
}

/// The value of a named option, variable or setting, if it is harmless.
pub fn option(name: &str, value: &str) -> String {
    let name = name.trim_start_matches('-').to_ascii_lowercase();
    let mut words = name.split(['-', '_', '.']);
    if is_secret(&name) {
        HIDDEN.into()
    } else if value.contains("://") {
        url(value)
    } else if is_quantity(value)
        || CHOICES.contains(&&*value.to_ascii_lowercase())
        || (is_plain(value) && !is_login(value) && words.any(|word| HARMLESS.contains(&word)))
    {
        value.into()
    } else {
        HIDDEN.into()
    }
}

/// A URL less its password and parameters.
pub fn url(text: &str) -> String {
    let Some((scheme, rest)) = text.split_once("://").filter(|(scheme, _)| is_plain(scheme)) else {
        return HIDDEN.into();
    };
    // People leave `@`, `/` and `?` unescaped in passwords, so the last `@` ends the login.
    let (login, place) = match rest.rsplit_once('@') {
        Some((login, _)) if login.contains(['?', ';']) => return format!("{scheme}://{HIDDEN}"),
        Some((login, place)) => match login.split_once(':') {
            Some((user, _)) if is_plain(user) => (format!("{user}:{HIDDEN}@"), place),
            // Redis clients take a lone word as the password.
            _ => (format!("{HIDDEN}@"), place),
        },
        None => (String::new(), rest),
    };
    let end = place.find(|letter| !is_plain_letter(letter) && !"[]".contains(letter)).unwrap_or(place.len());
    let parameters = if end < place.len() { format!("?{HIDDEN}") } else { String::new() };
    format!("{scheme}://{login}{}{parameters}", &place[..end])
}

fn is_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET.iter().any(|part| name.contains(part))
        || name.rsplit(['-', '_', '.']).next().is_some_and(|last| SECRET_LAST.contains(&last))
}

fn takes_secret(program: &str, flag: &str) -> bool {
    let is_postgres = program.starts_with("pg") || program.starts_with("postgres") || program == "psql";
    match flag {
        "-p" => {
            !is_postgres
                && !is_redis_client(program)
                && !program.contains("ycsb")
                && program != "memtier_benchmark"
        }
        "-a" | "-e" | "-q" => is_redis_client(program) == (flag == "-a") && !is_postgres || flag == "-a",
        "-P" | "-w" | "-W" => !is_postgres && !is_redis_client(program) && !is_known_program(program),
        "-c" => INTERPRETERS.contains(&program),
        _ => flag.len() > 2 && (flag.starts_with("--") || is_name(flag)) && is_secret(flag),
    }
}

fn is_redis_client(program: &str) -> bool {
    ["redis-", "valkey-", "keydb-"].iter().any(|family| program.starts_with(family))
        && !program.ends_with("server")
}

fn is_known_program(name: &str) -> bool {
    let families =
        ["mysql", "mariadb", "pgbench", "psql", "postgres", "redis-", "valkey-", "memtier", "mongo"];
    families.iter().any(|family| name.starts_with(family))
        || name.contains("ycsb")
        || INTERPRETERS.contains(&name)
}

fn is_verb(word: &str) -> bool {
    ["run", "prepare", "cleanup", "load"].contains(&word) || word.starts_with("oltp_") && is_plain(word)
}

fn is_long_option(word: &str) -> bool {
    word.starts_with("--") && word.len() > 2 && is_name(word.split('=').next().unwrap_or(word))
}

/// Splits `-psecret` in two.
fn short_option(word: &str) -> Option<(&str, &str)> {
    word.split_at_checked(2)
        .filter(|(flag, value)| flag.starts_with('-') && *flag != "--" && !value.is_empty())
}

fn is_name(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
}

fn is_plain_letter(letter: char) -> bool {
    letter.is_alphanumeric() || "-_./:,+%".contains(letter)
}

fn is_plain(word: &str) -> bool {
    word.len() <= 256 && word.chars().all(is_plain_letter)
}

/// `user:password`, as against `host:port` or a ratio.
fn is_login(word: &str) -> bool {
    word.split_once(':').is_some_and(|(_, rest)| rest.len() > 1 && !is_quantity(rest))
}

/// A number, perhaps with a short unit.
fn is_quantity(value: &str) -> bool {
    let number = value.trim_end_matches(|letter: char| letter.is_ascii_alphabetic() || letter == '%');
    value.is_empty() || (value.len() - number.len() <= 3 && number.parse::<f64>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redacted(line: &str) -> String {
        command(&line.split(' ').map(|word| word.replace('~', " ")).collect::<Vec<_>>()).join(" ")
    }

    #[test]
    fn secrets_are_left_out_wherever_they_stand() {
        for line in [
            "sysbench --mysql-password=SECRET run",
            "sysbench --pgsql-password SECRET run",
            "mysqlslap -uroot -pSECRET",
            "mysqlslap -pSECRET=x",
            "mysqlslap -p SECRET",
            "mysqlslap --query=SECRET --create=SECRET",
            "mysqlslap -q SECRET",
            "mysql -e select~SECRET",
            "taskset -c 0 redis-benchmark -a SECRET",
            "redis-benchmark -u redis://SECRET@host",
            "redis-benchmark -n 5 eval SECRET 0",
            "redis-server --requirepass SECRET",
            "memtier_benchmark -a user:SECRET",
            "memtier_benchmark --authenticate=SECRET",
            "pgbench postgres://me:SECRET@host/db",
            "pgbench postgres://me:a@b/SECRET?@host/db",
            "pgbench postgres://host/db?password=a@SECRET",
            "pgbench host=db~password=SECRET",
            "pgbench password=SECRET",
            "psql -c SECRET",
            "sqlite3 db select~SECRET",
            "sqlplus scott/SECRET@db",
            "env PGPASSWORD=SECRET MYSQL_PWD=SECRET pgbench",
            "ycsb run jdbc -p db.passwd=SECRET -p db.url=jdbc:mysql://h/d;password=SECRET",
            "java -Ddb.password=SECRET -password SECRET",
            "bash -c SECRET",
            "mysqld --wsrep_sst_auth=user:SECRET --init-connect=SECRET --unheard-of=SECRET",
            "postgres -c primary_conninfo=password=SECRET",
        ] {
            assert!(!redacted(line).contains("SECRET"), "{line} gave {}", redacted(line));
        }
    }

    #[test]
    fn what_describes_the_load_is_kept() {
        for line in [
            "sysbench oltp_read_write --threads=8 --mysql-socket=/run/m.sock --mysql-user=sb --rand-type=zipfian run",
            "pgbench -c 8 -j2 -P 1 -p 5432 -M prepared -T 60 postgres",
            "redis-benchmark -p 6379 -t set,get -P 16 -q",
            "mariadbd --innodb-flush-method=O_DIRECT --innodb-buffer-pool-size=4G --key-buffer-size=8M",
            "postgres -D /data -c synchronous_commit=remote_write",
            "ycsb run jdbc -P workloads/a -p recordcount=1000",
        ] {
            assert_eq!(redacted(line), line);
        }
        assert_eq!(url("mysql://me:pw@db:3306/shop?ssl=1"), "mysql://me:***@db:3306/shop?***");
    }
}
