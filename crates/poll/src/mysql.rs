//! MySQL and MariaDB.

use crate::address::{Address, Endpoint, Tls};
use crate::server::{MOST_TABLES, Reading, Server, TIMEOUT, Values};
use crate::{passwords, settings};
use anyhow::Context;
use hostprof_known::databases::{Protocol, mysql::PROTOCOL};
use hostprof_recording::{Catalog, Counter, Index};
use mysql::prelude::Queryable;
use mysql::{Conn, DriverError, OptsBuilder, SslOpts};
use std::collections::BTreeMap;
use std::path::PathBuf;

const USUAL_SOCKETS: [&str; 3] = ["/run/mysqld/mysqld.sock", "/var/lib/mysql/mysql.sock", "/tmp/mysql.sock"];

const CLIENT_GROUPS: [&str; 3] = ["client", "client-server", "client-mariadb"];
const SLAP_GROUPS: [&str; 2] = ["mysqlslap", "mariadb-slap"];
const HOST_OPTION_FILES: [&str; 2] = ["/etc/my.cnf", "/etc/mysql/my.cnf"];

pub struct MySql {
    connection: Conn,
    counts_transactions: bool,
    own_queries: f64,
    database: Option<String>,
    /// The query of the metrics that are turned on, if the user may read them.
    innodb_metrics: Option<String>,
}

impl MySql {
    pub fn connect(address: &Address, counts_transactions: bool) -> anyhow::Result<Self> {
        let home = address.environment.home.as_deref();
        let mut file = passwords::read(address.option_file.as_deref(), home, ".my.cnf")?;
        let mut groups = CLIENT_GROUPS.to_vec();
        if address.is_of_load && home.is_some() {
            groups.extend(SLAP_GROUPS);
            let of_host = HOST_OPTION_FILES.iter().filter(|_| address.option_file.is_none());
            file = Vec::from_iter(of_host.flat_map(std::fs::read_to_string).chain([file])).join("\n");
        }
        let variables = [
            ("password", "MYSQL_PWD"),
            ("socket", "MYSQL_UNIX_PORT"),
            ("host", "MYSQL_HOST"),
            ("port", "MYSQL_TCP_PORT"),
        ];
        // As in the mysql client, localhost with no port means the socket.
        let has_port = address.port.is_some();
        let address =
            address.clone().or_from(passwords::options(&file, &groups))?.or_from_environment(&variables)?;
        let is_local = !has_port && address.host.as_deref().is_none_or(|host| host == "localhost");
        let usual =
            || USUAL_SOCKETS.into_iter().map(PathBuf::from).find(|socket| is_local && socket.exists());
        let socket =
            address.socket.clone().or_else(usual).map(|socket| socket.to_string_lossy().into_owned());
        let (host, port) = (address.host.as_deref().unwrap_or("127.0.0.1"), address.port.unwrap_or(3306));
        let (socket, host, port) = match &address.pinned {
            Some(Endpoint::Unix(path)) => (Some(path.to_string_lossy().into_owned()), host.into(), port),
            Some(Endpoint::Tcp(place)) => (None, place.ip().to_string(), place.port()),
            None => (socket, host.into(), port),
        };
        let place = socket.clone().unwrap_or(format!("{host}:{port}"));
        let tls = if socket.is_some() { Tls::Off } else { address.tls_or(Tls::Preferred) };
        let options = OptsBuilder::new()
            .ip_or_hostname(Some(host))
            .tcp_port(port)
            .socket(socket)
            .prefer_socket(false)
            .user(Some(address.user_or_login()))
            .pass(address.password.as_ref())
            .tcp_connect_timeout(Some(TIMEOUT))
            .read_timeout(Some(TIMEOUT));
        let ssl = SslOpts::default()
            .with_root_cert_path(address.authority_file.filter(|_| tls >= Tls::VerifyIssuer))
            .with_danger_accept_invalid_certs(tls < Tls::VerifyIssuer)
            .with_danger_skip_domain_validation(tls < Tls::VerifyName);
        let connection = match Conn::new(options.clone().ssl_opts((tls != Tls::Off).then_some(ssl))) {
            Err(mysql::Error::DriverError(DriverError::TlsNotSupported)) if tls == Tls::Preferred => {
                Conn::new(options)
            }
            other => other,
        };
        let connection = connection.with_context(|| {
            format!("cannot log in at {place} (a password comes from MYSQL_PWD or ~/.my.cnf)")
        })?;
        Ok(Self {
            connection,
            counts_transactions,
            own_queries: 0.0,
            database: address.database,
            innodb_metrics: None,
        })
    }

    fn pairs(&mut self, statement: &str) -> anyhow::Result<BTreeMap<String, String>> {
        self.own_queries += 1.0;
        let text = |bytes: Option<Vec<u8>>| String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned();
        Ok(self
            .connection
            .query_map(statement, |(name, value)| (text(name), text(value)))?
            .into_iter()
            .collect())
    }
}

impl Server for MySql {
    fn read(&mut self) -> anyhow::Result<Reading> {
        let Protocol { work, commits, uptime_s, .. } = PROTOCOL;
        let status = self.pairs(&format!(
            "SHOW GLOBAL STATUS WHERE Variable_name IN ('{work}', '{commits}', '{uptime_s}')"
        ))?;
        let counter = |name: &str| {
            status
                .get(name)
                .and_then(|value| value.parse::<f64>().ok())
                .with_context(|| format!("the server has no counter {name}"))
        };
        let queries = counter(work)? - self.own_queries;
        let ops = if self.counts_transactions { counter(commits)? } else { queries };
        Ok(Reading { ops, queries: Some(queries), errors: None, uptime_s: counter(uptime_s)? })
    }

    fn settings(&mut self) -> anyhow::Result<BTreeMap<String, String>> {
        Ok(settings::keep(&PROTOCOL, self.pairs("SHOW GLOBAL VARIABLES")?))
    }

    fn begin_watching(&mut self) -> anyhow::Result<Option<f64>> {
        // The server's defaults could leave a transaction open, or log each poll as a slow query.
        self.connection
            .query_drop("SET SESSION autocommit = 1, lock_wait_timeout = 1, long_query_time = 3600")?;
        self.connection.query_drop("SET SESSION TRANSACTION READ ONLY")?;
        let queries = ["status = 'enabled'", "enabled"].map(|is_on| {
            format!(
                "SELECT concat('innodb.', name), count FROM information_schema.innodb_metrics WHERE {is_on}"
            )
        });
        self.innodb_metrics = queries.into_iter().find(|query| self.pairs(query).is_ok());
        // The session's value is the account's limit, if it has one.
        let limits = self.connection.query_first("SELECT @@max_connections, @@max_user_connections")?;
        Ok(limits.map(|(all, users): (i64, i64)| if users > 0 { users.min(all) } else { all } as f64))
    }

    fn counters(&mut self) -> anyhow::Result<Values> {
        let mut all = self.pairs("SHOW GLOBAL STATUS")?;
        if let Some(query) = self.innodb_metrics.clone() {
            all.append(&mut self.pairs(&query)?);
        }
        Ok(all
            .into_iter()
            .filter_map(|(name, value)| Some((Counter::new(name, ""), value.parse().ok()?)))
            .collect())
    }

    fn catalog(&mut self) -> anyhow::Result<Catalog> {
        let (table, is_wanted) = match &self.database {
            Some(name) => (
                "table_name",
                format!(
                    "table_schema = {}",
                    mysql::Value::from(name).as_sql(self.connection.no_backslash_escape())
                ),
            ),
            None => (
                "concat(table_schema, '.', table_name)",
                "table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')".into(),
            ),
        };
        let tables = self
            .connection
            .query_first(format!("SELECT count(*) FROM information_schema.tables WHERE {is_wanted}"))?;
        anyhow::ensure!(tables <= Some(MOST_TABLES), "there are too many tables");
        // An index that the optimizer may not use is as good as gone. Older versions have no such thing.
        let rows = ["is_visible = 'YES'", "ignored = 'NO'", "TRUE"].iter().find_map(|is_usable| {
            let query = format!(
                "SELECT {table}, index_name, coalesce(column_name, '?'), seq_in_index \
                 FROM information_schema.statistics WHERE {is_wanted} AND {is_usable}"
            );
            self.connection.query::<(String, String, String, u32), _>(query).ok()
        });
        // A table that is being altered is left out, with a warning.
        let mut rows =
            rows.filter(|_| self.connection.warnings() == 0).context("the indexes cannot be listed")?;
        rows.sort_by(|a, b| (&a.0, &a.1, a.3).cmp(&(&b.0, &b.1, b.3)));
        let indexes = rows.chunk_by(|a, b| (&a.0, &a.1) == (&b.0, &b.1)).map(|parts| Index {
            table: parts[0].0.clone(),
            name: parts[0].1.clone(),
            columns: parts.iter().map(|part| part.2.clone()).collect(),
        });
        let database = self.database.clone().unwrap_or_default();
        Ok(Catalog { database, indexes: Some(indexes.collect()), ..Catalog::default() })
    }
}
