//! The configuration file. `docs/sidecar.md` lists its keys.

use anyhow::{Context, anyhow, ensure};
use hostprof_recorder::{Login, Target, parse_duration};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub const DIRECTORY_VARIABLE: &str = "HOSTPROF_DIR";
const DEFAULT_FILE: &str = "/etc/hostprof/config.toml";
const DEFAULT_DIRECTORY: &str = "/var/lib/hostprof";
const DAY: Duration = Duration::from_secs(86_400);
const LEAST_SIZE: u64 = 100_000;

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub(crate) name: Option<String>,
    pub(crate) unit: Option<String>,
    pub(crate) cgroup: Option<String>,
    pub dir: Option<PathBuf>,
    pub socket: Option<PathBuf>,
    pub rules: Option<PathBuf>,
    #[serde(deserialize_with = "address")]
    pub listen: Option<SocketAddr>,
    #[serde(deserialize_with = "interval")]
    pub interval: Duration,
    pub bpf: bool,
    pub statements: bool,
    pub cpu_counters: bool,
    pub exact: bool,
    #[serde(deserialize_with = "login")]
    pub server: Login,
    #[serde(deserialize_with = "period")]
    pub rotate: Duration,
    #[serde(deserialize_with = "budget")]
    pub max_size: u64,
    #[serde(deserialize_with = "some_size")]
    pub keep_free: Option<u64>,
    #[serde(deserialize_with = "period")]
    pub keep_history: Duration,
    #[serde(deserialize_with = "period")]
    pub keep_runs: Duration,
    pub labels: BTreeMap<String, String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            name: None,
            unit: None,
            cgroup: None,
            dir: None,
            socket: None,
            rules: None,
            listen: None,
            interval: Duration::from_secs(1),
            bpf: true,
            statements: true,
            cpu_counters: true,
            exact: false,
            server: Login::default(),
            rotate: Duration::from_secs(15 * 60),
            max_size: 2 << 30,
            keep_free: None,
            keep_history: 14 * DAY,
            keep_runs: Duration::MAX,
            labels: BTreeMap::new(),
        }
    }
}

impl Config {
    /// The default file may be absent.
    pub fn read(chosen: Option<&Path>) -> anyhow::Result<Self> {
        let path = chosen.unwrap_or(Path::new(DEFAULT_FILE));
        let text = match std::fs::read_to_string(path) {
            Err(error) if chosen.is_none() && error.kind() == ErrorKind::NotFound => String::new(),
            text => text.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let mut config = Self::parse(&text).with_context(|| path.display().to_string())?;
        for named in [&mut config.dir, &mut config.socket, &mut config.rules].into_iter().flatten() {
            *named = path.with_file_name("").join(&named);
        }
        Ok(config)
    }

    fn parse(text: &str) -> anyhow::Result<Self> {
        let config: Self = toml::from_str(text).map_err(|error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start).min(text.len())];
            let line = before.split(|byte| *byte == b'\n').count();
            let written = text.lines().nth(line - 1).unwrap_or_default().trim();
            // A URL may hold a password.
            let written =
                written.split_once("://").map_or(written.into(), |(start, _)| format!("{start}://..."));
            anyhow!("line {line}, `{written}`: {}", error.message())
        })?;
        let targets = [&config.name, &config.unit, &config.cgroup].into_iter().flatten();
        ensure!(targets.clone().count() <= 1, "set only one of name, unit and cgroup");
        ensure!(
            targets.into_iter().all(|target| !target.is_empty()),
            "name, unit and cgroup cannot be empty"
        );
        Ok(config)
    }

    pub(crate) fn target(&self) -> Target {
        let by_name = self.name.clone().map(Target::Program).or(self.unit.clone().map(Target::Unit));
        by_name.or(self.cgroup.clone().map(Target::Cgroup)).unwrap_or_default()
    }

    pub(crate) fn directory(&self) -> PathBuf {
        let of_unit = || std::env::split_paths(&std::env::var_os("STATE_DIRECTORY")?).next();
        self.dir.clone().or_else(of_unit).unwrap_or(DEFAULT_DIRECTORY.into())
    }
}

/// Where the commands that read recordings look, unless they are told.
pub fn default_directory() -> anyhow::Result<PathBuf> {
    match std::env::var_os(DIRECTORY_VARIABLE).filter(|directory| !directory.is_empty()) {
        Some(directory) => Ok(directory.into()),
        None => Ok(Config::read(None)?.dir.unwrap_or(DEFAULT_DIRECTORY.into())),
    }
}

/// A port alone means loopback.
pub fn parse_address(text: &str) -> Result<SocketAddr, String> {
    if let Ok(port) = text.strip_prefix(':').unwrap_or(text).parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let address = text.to_socket_addrs().ok().and_then(|addresses| addresses.min());
    address.ok_or_else(|| "give a port such as 9477, or an address and a port such as 0.0.0.0:9477".into())
}

/// A number is taken as if it were quoted, so that each key can say what is wrong with it.
fn text<'de, D: Deserializer<'de>>(value: D) -> Result<String, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "give a value in quotes")]
    enum Scalar {
        Text(String),
        Number(f64),
    }
    Ok(match Scalar::deserialize(value)? {
        Scalar::Text(text) => text,
        Scalar::Number(number) => number.to_string(),
    })
}

fn address<'de, D: Deserializer<'de>>(value: D) -> Result<Option<SocketAddr>, D::Error> {
    parse_address(&text(value)?).map(Some).map_err(D::Error::custom)
}

fn login<'de, D: Deserializer<'de>>(value: D) -> Result<Login, D::Error> {
    Login::at(&text(value)?).map_err(D::Error::custom)
}

pub fn parse_interval(text: &str) -> Result<Duration, String> {
    let allowed = Duration::from_millis(100)..=Duration::from_secs(60);
    parse_duration(text)
        .ok()
        .filter(|time| allowed.contains(time))
        .ok_or("give a time from 100ms to 1m".into())
}

fn interval<'de, D: Deserializer<'de>>(value: D) -> Result<Duration, D::Error> {
    parse_interval(&text(value)?).map_err(D::Error::custom)
}

/// A bare number is refused: taken as seconds where days were meant, it would delete everything.
fn period<'de, D: Deserializer<'de>>(value: D) -> Result<Duration, D::Error> {
    let period = humantime::parse_duration(&text(value)?).ok().filter(|period| period.as_secs() >= 1);
    period
        .ok_or_else(|| D::Error::custom(r#"give a time of 1s or more with its unit, such as "15m" or "14d""#))
}

fn size<'de, D: Deserializer<'de>>(value: D) -> Result<u64, D::Error> {
    let text = text(value)?;
    let has_unit = text == "0" || text.trim().ends_with(char::is_alphabetic);
    let size = text.trim().parse::<bytesize::ByteSize>().ok().filter(|_| has_unit);
    size.map(|size| size.0).ok_or_else(|| D::Error::custom(r#"give a size with its unit, such as "2GiB""#))
}

fn some_size<'de, D: Deserializer<'de>>(value: D) -> Result<Option<u64>, D::Error> {
    size(value).map(Some)
}

fn budget<'de, D: Deserializer<'de>>(value: D) -> Result<u64, D::Error> {
    Some(size(value)?)
        .filter(|size| *size >= LEAST_SIZE)
        .ok_or_else(|| D::Error::custom("give 100kB or more"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_have_units_and_a_port_alone_is_loopback() {
        let text = "\u{feff}# sizes\r\nmax_size = '1.5 GiB'\r\nkeep_history = \"2w\"\r\nlisten = 9477\r\n";
        let config = Config::parse(text).unwrap();
        assert_eq!((config.max_size, config.keep_history), (3 << 29, 14 * DAY));
        assert_eq!(config.listen.unwrap().to_string(), "127.0.0.1:9477");
        assert_eq!(parse_address(":9477"), Ok(config.listen.unwrap()));
    }

    #[test]
    fn a_mistake_in_the_servers_url_does_not_show_its_password() {
        assert!(matches!(Config::parse("server = 'mysql://me:hunter2@'").unwrap().server, Login::Url(_)));
        for line in [
            "server = 'oracle://me:hunter2@db'",
            "server = mysql://me:hunter2@db",
            "sever = 'redis://:hunter2@'",
        ] {
            let message = Config::parse(line).unwrap_err().to_string();
            assert!(message.starts_with("line 1") && !message.contains("hunter2"), "{message}");
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (mistake, remedy) in [
            ("maxsize = \"1GB\"", "unknown field `maxsize`"),
            ("max_size = 500", "with its unit"),
            ("max_size = 2GB", ""),
            ("keep_runs = 30", "with its unit"),
            ("interval = \"1ms\"", "from 100ms"),
            ("listen = \"0.0.0.0\"", "give a port"),
            ("bpf = \"no\"", "boolean"),
        ] {
            let message =
                Config::parse(&format!("name = \"mysqld\"\n\n{mistake}\n")).unwrap_err().to_string();
            assert!(
                message.starts_with(&format!("line 3, `{mistake}`")) && message.contains(remedy),
                "{message}"
            );
        }
    }
}
