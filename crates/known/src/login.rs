//! How a load tool logs in to its server.

use crate::databases::Protocol;
use crate::options::{Invocation, OPERAND, SET};
use crate::program::lists;

impl Invocation {
    /// Pairs of a part and its value. `read` gives the text of a file that an option names.
    pub fn login(
        &self,
        protocol: &Protocol,
        read: impl Fn(&str) -> Option<String>,
    ) -> Vec<(&'static str, String)> {
        let parts = self.tool.login.iter().filter(|(protocols, ..)| lists(protocols, protocol.name));
        let is_file =
            |option: &str| parts.clone().any(|(_, part, options)| *part == "file" && lists(options, option));
        let files = self.options.iter().filter(|(name, _)| is_file(name)).filter_map(|(_, path)| read(path));
        let in_files = files.flat_map(|text| Vec::from_iter(text.lines().filter_map(assignment)));
        let all = Self { tool: self.tool, options: in_files.chain(self.options.iter().cloned()).collect() };
        let value = |options: &str| {
            options.split(' ').find_map(|option| {
                let in_file = || all.value(option.strip_prefix("--")?).filter(|_| option != OPERAND);
                option.strip_prefix('=').or_else(|| all.value(option)).or_else(in_file).map(String::from)
            })
        };
        let found = parts.filter_map(|(_, part, options)| Some((*part, value(options)?)));
        // A bare `-p` asks for the password on the terminal.
        found.filter(|(part, value)| *part != "password" || value != SET).collect()
    }
}

/// A line of a properties file, of BenchBase's XML, or of a HammerDB script in Tcl or Python.
fn assignment(line: &str) -> Option<(String, String)> {
    let line = line.trim();
    let (name, value) = if let Some(element) = line.strip_prefix('<') {
        let (name, rest) = element.split_once('>')?;
        let text = rest.split_once("</")?.0.replace("&lt;", "<").replace("&gt;", ">");
        (name, text.replace("&quot;", "\"").replace("&apos;", "'").replace("&amp;", "&"))
    } else if let Some(arguments) = line.strip_prefix("diset") {
        let in_python = arguments.trim().strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let mut parts =
            in_python.unwrap_or(arguments).trim().splitn(3, if in_python.is_some() { ',' } else { ' ' });
        let mut next = || Some(parts.next()?.trim().trim_matches(['"', '\'', '{', '}']));
        let (_group, name, value) = (next()?, next()?, next()?);
        (name, value.into())
    } else {
        line.split_once('=').map(|(name, value)| (name.trim(), value.trim().into()))?
    };
    Some((name.into(), value))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::databases::{mongodb, mysql, postgres, redis};

    #[test]
    fn each_tool_gives_its_login() {
        let (mysql, postgres, redis) = (&mysql::PROTOCOL, &postgres::PROTOCOL, &redis::PROTOCOL);
        let read = |path: &str| {
            Some(String::from(match path {
                "b.xml" => "<parameters>\n <username>me</username>\n <password>p&amp;w</password>",
                "h.tcl" => "diset tpcc pg_user me\ndiset tpcc pg_pass \"p w\"",
                "h.py" => "diset('tpcc','maria_pass','pw')",
                "s.cnf" => "mysql-password=pw\nmysql-user=file",
                _ => "db.user = me\r\ndb.passwd=pw\r\n",
            }))
        };
        for (line, protocol, expected) in [
            ("sysbench oltp_insert --mysql-password=pw run", mysql, "user=sbtest password=pw dbname=sbtest"),
            ("sysbench --config-file=s.cnf --mysql-user=me run", mysql, "user=me password=pw"),
            ("sysbench --pgsql-user=me --mysql-user=no --threads=4 run", postgres, "user=me clients=4"),
            ("pgbench --username me -c8 --progress-timestamp shop", postgres, "user=me url=shop clients=8"),
            ("mariadb-slap -ume -ppw -c 3", mysql, "user=me password=pw clients=3"),
            ("redis-benchmark -a pw --user me --tls", redis, "user=me password=pw tls=on"),
            ("memtier_benchmark --authenticate=me:pw", redis, "user:password=me:pw"),
            ("ycsb run jdbc -P db.properties", mysql, "user=me password=pw"),
            ("ycsb run mongodb -p mongodb.url=mongodb://h/d", &mongodb::PROTOCOL, "url=mongodb://h/d"),
            ("go-ycsb run mysql -p mysql.password=pw", mysql, "user=root password=pw"),
            ("go-tpc tpcc run -U me -p pw", postgres, "user=me password=pw dbname=test"),
            ("java -jar benchbase.jar -b tpcc -c b.xml", postgres, "user=me password=p&w"),
            ("hammerdbcli auto h.tcl", postgres, "user=me dbname=tpcc"),
            ("hammerdbcli py auto h.py", mysql, "user=root password=pw"),
            ("tpcc_start -u me -p pw -d tpcc -c 4", mysql, "user=me password=pw clients=4"),
        ] {
            let login = Invocation::find(&shlex::split(line).unwrap()).unwrap().login(protocol, read);
            let found = Vec::from_iter(login.iter().map(|(part, value)| format!("{part}={value}")));
            assert!(expected.split(' ').all(|part| found.contains(&part.into())), "{line}: {found:?}");
        }
    }
}
