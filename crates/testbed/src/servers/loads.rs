//! Command lines of the load generators, aimed at a server's socket.

use super::Server;
use super::commands::{command, output_of, owned};
use std::process::Command;

impl Server {
    /// Creates the tables of sysbench's OLTP tests, whose size `sysbench` then passes on.
    pub fn sysbench_prepare(&self, tables: u32, rows: u32) {
        *self.sysbench_tables.lock().unwrap() =
            vec![format!("--tables={tables}"), format!("--table-size={rows}")];
        output_of(command(&self.sysbench_words("oltp_read_write")).arg("prepare"));
    }

    /// `sysbench TEST --report-interval=1 OPTIONS run`. Later options override earlier ones.
    pub fn sysbench(&self, test: &str, options: &[&str]) -> Vec<String> {
        [self.sysbench_words(test), owned(&["--report-interval=1"]), owned(options), owned(&["run"])].concat()
    }

    fn sysbench_words(&self, test: &str) -> Vec<String> {
        let address = if self.kind.is_postgres() {
            let (host, port) = (self.directory().display(), self.port());
            format!(
                "--db-driver=pgsql --pgsql-host={host} --pgsql-port={port} --pgsql-user=postgres --pgsql-db=postgres"
            )
        } else {
            format!("--db-driver=mysql --mysql-socket={} --mysql-user=root", self.socket().display())
        };
        let words = ["sysbench", test].into_iter().chain(address.split(' ')).map(String::from);
        words.chain(self.sysbench_tables.lock().unwrap().clone()).collect()
    }

    pub fn pgbench_prepare(&self, scale: u32) {
        let mut pgbench = Command::new(self.kind.program("pgbench"));
        output_of(pgbench.args(self.postgres_address()).args(["-iq", "-s", &scale.to_string(), "postgres"]));
    }

    /// `pgbench -n -P 1 OPTIONS`.
    pub fn pgbench(&self, options: &[&str]) -> Vec<String> {
        let pgbench = owned(&[&self.kind.program("pgbench").to_string_lossy(), "-n", "-P", "1"]);
        [pgbench, self.postgres_address(), owned(options), owned(&["postgres"])].concat()
    }

    pub fn redis_benchmark(&self, options: &[&str]) -> Vec<String> {
        [owned(&["redis-benchmark", "-s", &self.socket().to_string_lossy()]), owned(options)].concat()
    }
}
