//! PostgreSQL.

use crate::address::{Address, Endpoint, Tls};
use crate::postgres_statistics::{CONNECTION_LIMIT, Statistics, views_query};
use crate::server::{Placement, Reading, Server, TIMEOUT, Values};
use crate::{passwords, settings, tls};
use anyhow::Context;
use hostprof_known::databases::{Protocol, postgres::PROTOCOL};
use hostprof_recording::Catalog;
use postgres::config::SslMode;
use postgres::error::SqlState;
use postgres::{Client, NoTls, SimpleQueryMessage, SimpleQueryRow};
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;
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
    /// From version 15 a session publishes its counts when it sees fit, unless it is reported to.
    publish: &'static str,
    own_transactions: f64,
    statistics: Statistics,
    /// A URL named the database, so the session stays in it.
    keeps_database: bool,
}

impl Postgres {
    pub fn connect(address: &Address) -> anyhow::Result<Self> {
        let (variables, home) = (&address.environment.variables, address.environment.home.as_deref());
        let mut service = Vec::new();
        if let Some(name) = variables.get("PGSERVICE") {
            let file =
                passwords::read(variables.get("PGSERVICEFILE").map(Path::new), home, ".pg_service.conf")?;
            service = passwords::options(&file, &[name]);
        }
        let address = address.clone().or_from(service)?.or_from_environment(&VARIABLES)?;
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
        let pinned = address.pinned.as_ref().map(host_and_port).transpose()?;
        let (place, port) = pinned.unwrap_or((host.into(), port));
        let is_socket = place.starts_with('/');
        let database =
            address.database.as_deref().unwrap_or(if address.is_of_load { &user } else { "postgres" });
        let file = passwords::read(address.option_file.as_deref(), home, ".pgpass")?;
        let listed = |host| passwords::postgres_password(&file, [host, &port.to_string(), database, &user]);
        let password = address
            .password
            .clone()
            .or_else(|| listed(host))
            .or_else(|| listed(&place))
            .or_else(|| listed("localhost").filter(|_| is_socket));

        let mode = if is_socket { Tls::Off } else { address.tls_or(Tls::Preferred) };
        let mut config = postgres::Config::new();
        let application = if address.pinned.is_some() { "hostprof" } else { "hostprof-feed" };
        config.host(&place).port(port).user(&user).dbname(database).application_name(application);
        // With these, the settings that we read are those of the load's sessions.
        if let Some(options) = variables.get("PGOPTIONS").filter(|_| address.is_of_load) {
            config.options(options);
        }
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
            format!("cannot log in at {place}:{port} (a password comes from PGPASSWORD or ~/.pgpass)")
        })?;
        let mut server = Self {
            client,
            publish: "",
            own_transactions: 0.0,
            statistics: Statistics::default(),
            keeps_database: !address.is_of_load && address.database.is_some(),
        };
        let version = server.rows("SELECT current_setting('server_version_num')")?;
        if version.first().and_then(|row| row.get(0)?.parse().ok()) >= Some(150_000) {
            server.publish = ", pg_stat_force_next_flush()";
            server.rows("SELECT pg_stat_force_next_flush()")?;
        }
        Ok(server)
    }

    /// Runs statements as one transaction, whatever time limits and planner settings the load's sessions have.
    fn briefly(&mut self, statements: &str) -> anyhow::Result<Vec<SimpleQueryRow>> {
        let limits =
            "SET LOCAL statement_timeout = '10s'; SET LOCAL lock_timeout = '1s'; SET LOCAL jit = off";
        self.rows(&format!("{limits}; {statements}; SELECT 1{}", self.publish))
    }

    fn rows(&mut self, statement: &str) -> anyhow::Result<Vec<SimpleQueryRow>> {
        self.own_transactions += 1.0;
        let row = |message| if let SimpleQueryMessage::Row(row) = message { Some(row) } else { None };
        Ok(self.client.simple_query(statement)?.into_iter().filter_map(row).collect())
    }
}

fn host_and_port(endpoint: &Endpoint) -> anyhow::Result<(String, u16)> {
    let of_socket = |path: &Path| {
        let (directory, port) = path.to_str()?.rsplit_once("/.s.PGSQL.")?;
        Some((directory.into(), port.parse().ok()?))
    };
    match endpoint {
        Endpoint::Tcp(place) => Ok((place.ip().to_string(), place.port())),
        Endpoint::Unix(path) => {
            of_socket(path).with_context(|| format!("{endpoint} is not a socket of PostgreSQL"))
        }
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

    /// Backends publish their statistics once a second, but a transaction that writes takes its id at once.
    fn count(&mut self) -> anyhow::Result<f64> {
        let rows = self.rows("SELECT txid_snapshot_xmax(txid_current_snapshot())")?;
        rows.first().and_then(|row| row.get(0)?.parse().ok()).context("the server gives no transaction id")
    }

    fn settings(&mut self) -> anyhow::Result<BTreeMap<String, String>> {
        let rows = self.rows(&format!(
            "SELECT name, current_setting(name){} FROM pg_settings \
             WHERE source <> 'session' AND name NOT IN ('application_name', 'client_encoding')",
            self.publish
        ))?;
        let setting = |row: &SimpleQueryRow| match (row.get(0)?, row.get(1)?) {
            ("server_version", value) => Some(("version".into(), value.into())),
            (name, value) => Some((name.into(), value.into())),
        };
        Ok(settings::keep(&PROTOCOL, rows.iter().filter_map(setting)))
    }

    fn begin_watching(&mut self) -> anyhow::Result<Option<f64>> {
        // A database's owner could otherwise put functions of their own before the catalog's.
        self.rows("SET search_path = pg_catalog; SET default_transaction_read_only = on")?;
        let first = |row: &SimpleQueryRow| row.get(0).map(String::from);
        self.statistics.views = self.rows(&views_query())?.iter().filter_map(first).collect();
        Ok(self.rows(CONNECTION_LIMIT)?.first().and_then(first).and_then(|limit| limit.parse().ok()))
    }

    fn counters(&mut self) -> anyhow::Result<Values> {
        let rows = self.briefly(&self.statistics.counters_query())?;
        Ok(self.statistics.counters(&rows))
    }

    fn catalog(&mut self) -> anyhow::Result<Catalog> {
        let rows = self.briefly(&Statistics::catalog_query())?;
        Ok(self.statistics.catalog(&rows))
    }

    fn placement(&self) -> Placement {
        match &self.statistics.placement {
            Placement::Elsewhere(_) if self.keeps_database => Placement::Good,
            placement => placement.clone(),
        }
    }

    /// Well within the five seconds for which `DROP DATABASE` waits.
    fn longest_pause(&self) -> Duration {
        Duration::from_secs(2)
    }
}
