//! PostgreSQL.

use crate::address::{Address, Tls};
use crate::{Reading, Server, TIMEOUT, passwords, settings, tls};
use anyhow::Context;
use hostprof_known::databases::{Protocol, postgres::PROTOCOL};
use postgres::config::SslMode;
use postgres::error::SqlState;
use postgres::{Client, NoTls, SimpleQueryMessage, SimpleQueryRow};
use std::collections::BTreeMap;
use std::path::Path;
use tokio_postgres_rustls::MakeRustlsConnect;

const VARIABLES: [(&str, &str); 8] = [
    ("host", "PGHOST"),
    ("port", "PGPORT"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("dbname", "PGDATABASE"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
];

pub struct Postgres {
    client: Client,
    /// From version 15 a session publishes its counts when it sees fit, unless it is told to.
    publish: &'static str,
    own_transactions: f64,
}

impl Postgres {
    pub fn connect(address: &Address) -> anyhow::Result<Self> {
        let address = address.clone().or_from_environment(&VARIABLES)?;
        let socket = address.socket.as_deref().and_then(Path::to_str).or(address.host.as_deref());
        // libpq takes the socket's directory, and the other servers' clients the socket itself.
        let (host, port) = match socket.and_then(|path| path.rsplit_once("/.s.PGSQL.")) {
            Some((directory, port)) => (Some(directory), port.parse().ok()),
            None => (socket, address.port),
        };
        let (user, port) = (address.user_or_login(), port.unwrap_or(5432));
        let has_socket = |directory: &&str| Path::new(directory).join(format!(".s.PGSQL.{port}")).exists();
        let usual = || ["/run/postgresql", "/tmp"].into_iter().find(has_socket).unwrap_or("localhost");
        let host = host.unwrap_or_else(usual);
        let is_socket = host.starts_with('/');
        let database = address.database.as_deref().unwrap_or("postgres");
        let file = passwords::read(address.option_file.as_deref(), ".pgpass")?;
        let listed = |host| passwords::postgres_password(&file, [host, &port.to_string(), database, &user]);
        let password = address
            .password
            .clone()
            .or_else(|| listed(host))
            .or_else(|| listed("localhost").filter(|_| is_socket));

        let mode = if is_socket { Tls::Off } else { address.tls_or(Tls::Preferred) };
        let mut config = postgres::Config::new();
        config.host(host).port(port).user(&user).dbname(database).application_name("hostprof-feed");
        config.connect_timeout(TIMEOUT).tcp_user_timeout(TIMEOUT).keepalives_idle(TIMEOUT);
        config.ssl_mode(match mode {
            Tls::Off => SslMode::Disable,
            Tls::Preferred => SslMode::Prefer,
            _ => SslMode::Require,
        });
        if let Some(password) = password {
            config.password(password);
        }
        let client =
            config.connect(MakeRustlsConnect::new(tls::config(mode, address.authority_file.as_deref())?));
        let client = client.or_else(|error| {
            // As libpq does where the handshake fails, or pg_hba.conf allows only plain connections.
            let is_worth_retry =
                error.code().is_none_or(|code| *code == SqlState::INVALID_AUTHORIZATION_SPECIFICATION);
            if mode == Tls::Preferred && is_worth_retry {
                config.ssl_mode(SslMode::Disable).connect(NoTls).map_err(|_| error)
            } else {
                Err(error)
            }
        });
        let client = client.with_context(|| {
            format!("cannot log in at {host}:{port} (a password comes from PGPASSWORD or ~/.pgpass)")
        })?;
        let mut server = Self { client, publish: "", own_transactions: 0.0 };
        let version = server.rows("SELECT current_setting('server_version_num')")?;
        if version.first().and_then(|row| row.get(0)?.parse().ok()) >= Some(150_000) {
            server.publish = ", pg_stat_force_next_flush()";
            server.rows("SELECT pg_stat_force_next_flush()")?;
        }
        Ok(server)
    }

    fn rows(&mut self, statement: &str) -> anyhow::Result<Vec<SimpleQueryRow>> {
        self.own_transactions += 1.0;
        let row = |message| if let SimpleQueryMessage::Row(row) = message { Some(row) } else { None };
        Ok(self.client.simple_query(statement)?.into_iter().filter_map(row).collect())
    }
}

impl Server for Postgres {
    fn read(&mut self) -> anyhow::Result<Reading> {
        let Protocol { work, errors, uptime_s, .. } = PROTOCOL;
        let rows =
            self.rows(&format!("SELECT {work}, {errors}, {uptime_s}{} FROM pg_database", self.publish))?;
        let figure = |column| {
            rows.first()
                .and_then(|row| row.get(column)?.parse::<f64>().ok())
                .context("the server has no transaction counters")
        };
        Ok(Reading {
            ops: figure(0)? - self.own_transactions,
            queries: None,
            errors: Some(figure(1)?),
            uptime_s: figure(2)?,
        })
    }

    fn settings(&mut self) -> anyhow::Result<BTreeMap<String, String>> {
        let rows = self.rows(&format!(
            "SELECT name, current_setting(name){} FROM pg_settings WHERE source <> 'client'",
            self.publish
        ))?;
        let setting = |row: &SimpleQueryRow| match (row.get(0)?, row.get(1)?) {
            ("server_version", value) => Some(("version".into(), value.into())),
            (name, value) => Some((name.into(), value.into())),
        };
        Ok(settings::keep(rows.iter().filter_map(setting)))
    }
}
