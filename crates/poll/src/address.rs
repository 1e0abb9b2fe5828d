//! Where a server is and how to log in, from a URL.

use anyhow::{Context, bail};
use hostprof_known::databases::{DATABASES, Protocol, mongodb, mysql, postgres, redis};
use percent_encoding::percent_decode_str;
use std::collections::BTreeMap;
use std::fmt;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use url::Url;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    MySql,
    Postgres,
    Redis,
    MongoDb,
}

impl Kind {
    pub fn protocol(self) -> &'static Protocol {
        match self {
            Self::MySql => &mysql::PROTOCOL,
            Self::Postgres => &postgres::PROTOCOL,
            Self::Redis => &redis::PROTOCOL,
            Self::MongoDb => &mongodb::PROTOCOL,
        }
    }

    pub fn speaking(protocol: &Protocol) -> Option<Self> {
        [Self::MySql, Self::Postgres, Self::Redis, Self::MongoDb]
            .into_iter()
            .find(|kind| kind.protocol() == protocol)
    }

    fn usual_port(self) -> u16 {
        match self {
            Self::MySql => 3306,
            Self::Postgres => 5432,
            Self::Redis => 6379,
            Self::MongoDb => 27017,
        }
    }
}

/// A socket at which a server listens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Endpoint {
    Unix(PathBuf),
    Tcp(SocketAddr),
}

impl fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unix(path) => path.display().fmt(formatter),
            Self::Tcp(address) => address.fmt(formatter),
        }
    }
}

/// Where a client looks for what its options leave out.
#[derive(Clone, Default)]
pub struct Environment {
    pub variables: BTreeMap<String, String>,
    pub home: Option<PathBuf>,
}

impl Environment {
    pub fn own() -> Self {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self { variables: variables.collect(), home: std::env::home_dir() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tls {
    Off,
    /// Encrypts if the server can.
    Preferred,
    Required,
    VerifyIssuer,
    VerifyName,
}

/// What the URL leaves out is None, for the environment and the option files to fill.
#[derive(Clone)]
pub struct Address {
    pub(crate) kind: Kind,
    pub(crate) host: Option<String>,
    pub(crate) port: Option<u16>,
    pub(crate) socket: Option<PathBuf>,
    pub(crate) user: Option<String>,
    pub(crate) password: Option<String>,
    pub(crate) database: Option<String>,
    pub(crate) tls: Option<Tls>,
    pub(crate) authority_file: Option<PathBuf>,
    pub(crate) option_file: Option<PathBuf>,
    /// The database in which MongoDB knows the user.
    pub(crate) login_database: Option<String>,
    pub(crate) environment: Environment,
    /// The only place to connect to, whatever the rest says.
    pub(crate) pinned: Option<Endpoint>,
    /// The address was taken from a load tool's options, and not from a URL of the user's.
    pub(crate) is_of_load: bool,
}

/// Prints only the kind, since the other fields may hold a password.
impl fmt::Debug for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Address").field("kind", &self.kind).finish_non_exhaustive()
    }
}

/// The URL parser wants a host after a user name, where the databases' own clients do not.
const NO_HOST: &str = "no-host.invalid";

impl Address {
    /// No error quotes the URL, which may hold a password.
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        Self::from_url(text, false)
    }

    pub(crate) fn blank(kind: Kind) -> Self {
        let (host, port, socket, user, password, database) = Default::default();
        let (tls, authority_file, option_file, login_database, environment, pinned, is_of_load) =
            Default::default();
        Self {
            kind,
            host,
            port,
            socket,
            user,
            password,
            database,
            tls,
            authority_file,
            option_file,
            login_database,
            environment,
            pinned,
            is_of_load,
        }
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Where the URL itself says that the server is. Empty if it does not say.
    pub fn endpoints(&self) -> std::io::Result<Vec<Endpoint>> {
        let port = self.port.unwrap_or(self.kind.usual_port());
        let path =
            self.socket.clone().or(self.host.clone().filter(|host| host.starts_with('/')).map(Into::into));
        Ok(match (&self.pinned, path) {
            (Some(pinned), _) => vec![pinned.clone()],
            (_, Some(path)) if path.is_dir() => vec![Endpoint::Unix(path.join(format!(".s.PGSQL.{port}")))],
            (_, Some(path)) => vec![Endpoint::Unix(path)],
            // To the mysql client, localhost with no port means the socket.
            _ if self.port.is_none()
                && self.host.as_ref().is_none_or(|host| self.kind == Kind::MySql && host == "localhost") =>
            {
                Vec::new()
            }
            _ => (self.host.as_deref().unwrap_or("localhost"), port)
                .to_socket_addrs()?
                .map(Endpoint::Tcp)
                .collect(),
        })
    }

    /// The same login at an endpoint that the kernel's tables show to be the server's. Its certificate is not
    /// checked, since that would prove no more.
    pub fn pinned_to(&self, endpoint: Endpoint) -> Self {
        Self { pinned: Some(endpoint), ..self.clone() }
    }

    pub fn with_home(self, home: Option<PathBuf>) -> Self {
        Self { environment: Environment { home: home.or(self.environment.home), ..self.environment }, ..self }
    }

    pub(crate) fn in_database(&self, name: &str) -> Self {
        Self { database: Some(name.into()), ..self.clone() }
    }

    /// A load's URL may have parameters that mean nothing to us.
    pub(crate) fn from_url(text: &str, is_of_load: bool) -> anyhow::Result<Self> {
        const FORMS: &str = "a URL starts with mysql://, postgres://, redis://, rediss:// or mongodb://";
        let (scheme, rest) = text.trim().split_once("://").context(FORMS)?;
        let lists =
            |schemes: &str| schemes.split_whitespace().any(|known| known.eq_ignore_ascii_case(scheme));
        let database = DATABASES.iter().find(|database| lists(database.schemes)).context(FORMS)?;
        let kind = database.protocol.and_then(Kind::speaking).context(FORMS)?;
        let tls = lists(database.tls_schemes).then_some(Tls::VerifyName);
        let (authority, tail) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        // Of a list of hosts, the first stands for all.
        let hosts_at = authority.rfind('@').map_or(0, |at| at + 1);
        let authority =
            &authority[..authority[hosts_at..].find(',').map_or(authority.len(), |at| hosts_at + at)];
        let host = if authority.is_empty() || authority.ends_with('@') { NO_HOST } else { "" };
        let url = Url::parse(&format!("db://{authority}{host}{tail}"))
            .context("cannot read the URL; in a password, write / ? # @ as %2F %3F %23 %40")?;
        let decoded = |text: &str| {
            Some(percent_decode_str(text).decode_utf8_lossy().into_owned()).filter(|text| !text.is_empty())
        };
        let mut address = Self {
            kind,
            host: url
                .host_str()
                .filter(|host| *host != NO_HOST)
                .and_then(|host| decoded(host.trim_matches(['[', ']']))),
            port: url.port(),
            user: decoded(url.username()),
            password: url.password().and_then(decoded),
            database: decoded(url.path().trim_start_matches('/')),
            tls,
            environment: Environment::own(),
            ..Self::blank(kind)
        };
        for (name, value) in url.query_pairs() {
            if !address.set(&name, &value)? && !is_of_load {
                bail!(
                    "the URL has an unknown parameter; it may have socket, host, port, user, sslmode, sslrootcert, tls, authSource and defaults-file"
                );
            }
        }
        Ok(address)
    }

    /// Takes an option under the name that any of the clients gives it. False if it is none of ours.
    pub(crate) fn set(&mut self, name: &str, value: &str) -> anyhow::Result<bool> {
        match name.replace('_', "-").as_str() {
            "socket" => self.socket = Some(value.into()),
            "host" => self.host = Some(value.into()),
            "port" => self.port = Some(value.parse().context("the port is not a number up to 65535")?),
            "user" => self.user = Some(value.into()),
            "password" => self.password = Some(value.into()),
            "dbname" => self.database = Some(value.into()),
            "sslmode" | "ssl-mode" | "sslMode" => self.tls = Some(Tls::named(value)?),
            "sslrootcert" | "ssl-ca" | "cacert" => self.authority_file = Some(value.into()),
            "defaults-file" | "passfile" => self.option_file = Some(value.into()),
            "tls" | "ssl" => self.tls = Some(if value == "false" { Tls::Off } else { Tls::VerifyName }),
            "authSource" => self.login_database = Some(value.into()),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Fills what is still missing from pairs of name and value, of which the last counts.
    pub(crate) fn or_from(self, options: impl IntoIterator<Item = (String, String)>) -> anyhow::Result<Self> {
        let mut other = self.clone();
        for (name, value) in options {
            other.set(&name, &value)?;
        }
        Ok(Self {
            // A socket from a file must not win over a host or port in the URL.
            socket: self.socket.or(other.socket.filter(|_| {
                self.port.is_none() && self.host.as_deref().is_none_or(|host| host == "localhost")
            })),
            host: self.host.or(other.host),
            port: self.port.or(other.port),
            user: self.user.or(other.user),
            password: self.password.or(other.password),
            database: self.database.or(other.database),
            tls: self.tls.or(other.tls),
            authority_file: self.authority_file.or(other.authority_file),
            option_file: self.option_file.or(other.option_file),
            ..self
        })
    }

    /// As `or_from`, for pairs of our name and an environment variable.
    pub(crate) fn or_from_environment(self, variables: &[(&str, &str)]) -> anyhow::Result<Self> {
        let set = |(name, variable): &(&str, &str)| {
            Some((name.to_string(), self.environment.variables.get(*variable)?.clone()))
        };
        let options = Vec::from_iter(variables.iter().filter_map(set));
        self.or_from(options)
    }

    /// The TLS mode to use. A certificate is verified if the address names an authority's file.
    pub(crate) fn tls_or(&self, default: Tls) -> Tls {
        match (self.tls, &self.authority_file) {
            (tls, _) if self.pinned.is_some() => tls.unwrap_or(default).min(Tls::Required),
            (None | Some(Tls::Required), Some(_)) => Tls::VerifyIssuer,
            (tls, _) => tls.unwrap_or(default),
        }
    }

    pub(crate) fn user_or_login(&self) -> String {
        let login = || {
            nix::unistd::User::from_uid(nix::unistd::Uid::effective()).ok().flatten().map(|user| user.name)
        };
        self.user.clone().or_else(login).unwrap_or_default()
    }
}

impl Tls {
    fn named(name: &str) -> anyhow::Result<Self> {
        Ok(match name.to_ascii_lowercase().replace('_', "-").as_str() {
            "disable" | "disabled" => Self::Off,
            "allow" | "prefer" | "preferred" => Self::Preferred,
            "require" | "required" => Self::Required,
            "verify-ca" => Self::VerifyIssuer,
            "verify-full" | "verify-identity" => Self::VerifyName,
            _ => bail!("sslmode is one of disable, prefer, require, verify-ca and verify-full"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_user_needs_no_host() {
        let address = Address::parse("postgresql://me:p%40ss@/shop?host=/srv/pg&port=6000").unwrap();
        let parts = [address.user, address.password, address.database, address.host].map(Option::unwrap);
        assert_eq!((parts, address.port), (["me", "p@ss", "shop", "/srv/pg"].map(String::from), Some(6000)));
    }

    #[test]
    fn errors_do_not_quote_the_password() {
        for url in
            ["me:hunter2@db", "mysql://me:hunter2/x@db", "redis://db?hunter2=1", "mysql://db?sslmode=hunter2"]
        {
            let error = format!("{:#}", Address::parse(url).err().unwrap());
            assert!(!error.contains("hunter2"), "{error}");
        }
    }

    #[test]
    fn the_url_wins_over_an_option_file() {
        let file = [("socket", "/other.sock"), ("user", "file"), ("password", "secret")];
        let file = file.map(|(name, value)| (name.to_owned(), value.to_owned()));
        let address = Address::parse("mysql://url@db.example").unwrap().or_from(file).unwrap();
        assert_eq!(
            (address.socket, address.user.unwrap(), address.password.unwrap()),
            (None, "url".into(), "secret".into())
        );
    }
}
