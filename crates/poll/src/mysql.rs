//! MySQL and MariaDB.

use crate::address::{Address, Tls};
use crate::{Reading, Server, TIMEOUT, passwords, settings};
use anyhow::Context;
use hostprof_known::databases::{Protocol, mysql::PROTOCOL};
use mysql::prelude::Queryable;
use mysql::{Conn, DriverError, OptsBuilder, SslOpts};
use std::collections::BTreeMap;
use std::path::PathBuf;

const USUAL_SOCKETS: [&str; 3] = ["/run/mysqld/mysqld.sock", "/var/lib/mysql/mysql.sock", "/tmp/mysql.sock"];

pub struct MySql {
    connection: Conn,
    counts_transactions: bool,
    own_queries: f64,
}

impl MySql {
    pub fn connect(address: &Address, counts_transactions: bool) -> anyhow::Result<Self> {
        let file = passwords::read(address.option_file.as_deref(), ".my.cnf")?;
        let variables = [
            ("password", "MYSQL_PWD"),
            ("socket", "MYSQL_UNIX_PORT"),
            ("host", "MYSQL_HOST"),
            ("port", "MYSQL_TCP_PORT"),
        ];
        // As in the mysql client, localhost with no port means the socket.
        let has_port = address.port.is_some();
        let address =
            address.clone().or_from(passwords::mysql_options(&file))?.or_from_environment(&variables)?;
        let is_local = !has_port && address.host.as_deref().is_none_or(|host| host == "localhost");
        let usual =
            || USUAL_SOCKETS.into_iter().map(PathBuf::from).find(|socket| is_local && socket.exists());
        let socket =
            address.socket.clone().or_else(usual).map(|socket| socket.to_string_lossy().into_owned());
        let (host, port) = (address.host.as_deref().unwrap_or("127.0.0.1"), address.port.unwrap_or(3306));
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
            .with_root_cert_path(address.authority_file)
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
        Ok(Self { connection, counts_transactions, own_queries: 0.0 })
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
        Ok(settings::keep(self.pairs("SHOW GLOBAL VARIABLES")?))
    }
}
