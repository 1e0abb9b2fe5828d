//! Redis, and servers that speak like it.

use crate::address::{Address, Endpoint, Tls};
use crate::server::{Reading, Server, TIMEOUT, Values};
use crate::settings;
use anyhow::Context;
use hostprof_known::databases::redis::PROTOCOL;
use hostprof_recording::{Catalog, Counter};
use redis::{
    Client, Connection, ConnectionAddr, InfoDict, IntoConnectionInfo, RedisConnectionInfo, TlsCertificates,
};
use std::collections::BTreeMap;

pub struct Redis {
    connection: Connection,
    own_commands: f64,
}

impl Redis {
    pub fn connect(address: &Address) -> anyhow::Result<Self> {
        let address = address.clone().or_from_environment(&[("password", "REDISCLI_AUTH")])?;
        let (host, port) = (address.host.clone().unwrap_or("127.0.0.1".into()), address.port.unwrap_or(6379));
        let (socket, host, port) = match &address.pinned {
            Some(Endpoint::Unix(path)) => (Some(path.clone()), host, port),
            Some(Endpoint::Tcp(place)) => (None, place.ip().to_string(), place.port()),
            None => (address.socket.clone(), host, port),
        };
        let tls = if socket.is_some() { Tls::Off } else { address.tls_or(Tls::Off) };
        let addr = match (socket, tls) {
            (Some(socket), _) => ConnectionAddr::Unix(socket),
            (None, Tls::Off) => ConnectionAddr::Tcp(host, port),
            (None, _) => {
                ConnectionAddr::TcpTls { host, port, insecure: tls < Tls::VerifyIssuer, tls_params: None }
            }
        };
        let place = addr.to_string();
        let mut login = RedisConnectionInfo::default();
        if let Some(user) = address.user {
            login = login.set_username(user);
        }
        if let Some(password) = address.password {
            login = login.set_password(password);
        }
        let mut info = addr.into_connection_info()?.set_redis_settings(login);
        if let Some(path) = address.authority_file.filter(|_| tls >= Tls::VerifyIssuer) {
            let root_cert =
                Some(std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?);
            info = Client::build_with_tls(info, TlsCertificates { client_tls: None, root_cert })?
                .get_connection_info()
                .clone();
        }
        if tls == Tls::VerifyIssuer {
            let mut addr = info.addr().clone();
            addr.set_danger_accept_invalid_hostnames(true);
            info = info.set_addr(addr);
        }
        let log_in = || {
            let mut connection = Client::open(info)?.get_connection_with_timeout(TIMEOUT)?;
            connection.set_read_timeout(Some(TIMEOUT))?;
            redis::cmd("PING").exec(&mut connection).map(|()| connection)
        };
        let connection = log_in()
            .with_context(|| format!("cannot log in at {place} (a password comes from REDISCLI_AUTH)"))?;
        Ok(Self { connection, own_commands: 0.0 })
    }

    fn info(&mut self, section: &str) -> anyhow::Result<InfoDict> {
        self.own_commands += 1.0;
        Ok(redis::cmd("INFO").arg(section).query(&mut self.connection)?)
    }
}

impl Server for Redis {
    fn read(&mut self) -> anyhow::Result<Reading> {
        let uptime_s = self.info("server")?.get(PROTOCOL.uptime_s).context("the server gives no uptime")?;
        let stats = self.info("stats")?;
        let commands: f64 = stats.get(PROTOCOL.work).context("the server does not count commands")?;
        Ok(Reading {
            ops: commands - self.own_commands,
            queries: None,
            errors: stats.get(PROTOCOL.errors),
            uptime_s,
        })
    }

    fn settings(&mut self) -> anyhow::Result<BTreeMap<String, String>> {
        let info = self.info("server")?;
        let version = info.get("valkey_version").or(info.get("redis_version"));
        // Hosted servers refuse CONFIG, and do not count what they refuse.
        let config = redis::cmd("CONFIG")
            .arg("GET")
            .arg("*")
            .query::<BTreeMap<String, String>>(&mut self.connection)
            .ok();
        self.own_commands += f64::from(config.is_some());
        let all = config.into_iter().flatten().chain(version.map(|version| ("version".into(), version)));
        Ok(settings::keep(&PROTOCOL, all))
    }

    fn begin_watching(&mut self) -> anyhow::Result<Option<f64>> {
        Ok(self.info("clients")?.get("maxclients"))
    }

    fn counters(&mut self) -> anyhow::Result<Values> {
        Ok(numbers(&redis::cmd("INFO").arg("all").query::<String>(&mut self.connection)?))
    }

    fn catalog(&mut self) -> anyhow::Result<Catalog> {
        Ok(Catalog::default())
    }
}

/// Of lines such as `evicted_keys:0`, `cmdstat_get:calls=1,usec=2` and `db0:keys=1`.
fn numbers(info: &str) -> Values {
    let mut values = Values::new();
    for (name, value) in
        info.lines().filter_map(|line| line.split_once(':')).filter(|(name, _)| *name != "cmdstat_info")
    {
        values.extend(value.parse::<f64>().ok().map(|value| (Counter::new(name, ""), value)));
        let family = name.rsplit_once('_').filter(|_| name.starts_with("latency_")).or(name.split_once('_'));
        let (family, subject) =
            family.unwrap_or((name.trim_end_matches(|it: char| it.is_ascii_digit()), name));
        for (field, value) in value.split(',').filter_map(|field| field.split_once('=')) {
            values.extend(
                value
                    .parse::<f64>()
                    .ok()
                    .map(|value| (Counter::new(format!("{family}.{field}"), subject), value)),
            );
        }
    }
    values
}
