//! What is asked of MongoDB.

use super::bson::Bson;
use super::scram;
use super::wire::{Stream, Wire};
use crate::address::{Address, Endpoint, Tls};
use crate::server::{MOST_TABLES, Reading, Server, TIMEOUT, Values};
use crate::{settings, tls};
use anyhow::Context;
use hostprof_known::databases::mongodb::PROTOCOL;
use hostprof_recording::{Catalog, Counter, Index};
use rustls::{ClientConnection, StreamOwned};
use std::collections::BTreeMap;
use std::net::TcpStream;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

const YES: Bson = Bson::Bool(true);
const ONE: Bson = Bson::Number(1.0);

pub struct MongoDb {
    wire: Wire,
    database: Option<String>,
    own_requests: f64,
}

impl MongoDb {
    pub fn connect(address: &Address) -> anyhow::Result<Self> {
        let endpoint = address.endpoints().context("cannot find the server")?.into_iter().next();
        let endpoint = endpoint.unwrap_or(Endpoint::Tcp(([127, 0, 0, 1], 27017).into()));
        let log_in = || {
            let mut server = Self {
                wire: Wire(open(&endpoint, address)?),
                database: address.database.clone(),
                own_requests: 0.0,
            };
            if let (Some(user), Some(password)) = (&address.user, &address.password) {
                let database = address.login_database.as_deref().or(address.database.as_deref());
                scram::log_in(&mut server.wire, database.unwrap_or("admin"), user, password)?;
            }
            server.status().map(|_| server)
        };
        log_in()
            .with_context(|| format!("cannot log in at {endpoint} (the user needs the role clusterMonitor)"))
    }

    fn run<const N: usize>(&mut self, database: &str, command: [(&str, Bson); N]) -> anyhow::Result<Bson> {
        self.own_requests += 1.0;
        self.wire.run(database, command)
    }

    fn status(&mut self) -> anyhow::Result<Bson> {
        self.run("admin", [("serverStatus", ONE)])
    }

    /// All of a list at once, so that no cursor stays open.
    fn one_batch() -> (&'static str, Bson) {
        ("cursor", Bson::document([("batchSize", Bson::Number(100_000.0))]))
    }
}

fn open(endpoint: &Endpoint, address: &Address) -> anyhow::Result<Box<dyn Stream>> {
    let place = match endpoint {
        Endpoint::Tcp(place) => place,
        Endpoint::Unix(path) => {
            let stream = UnixStream::connect(path)?;
            stream.set_read_timeout(Some(TIMEOUT))?;
            return Ok(Box::new(stream));
        }
    };
    let stream = TcpStream::connect_timeout(place, TIMEOUT)?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    let mode = address.tls_or(Tls::Off);
    if mode == Tls::Off {
        return Ok(Box::new(stream));
    }
    let name = address.host.clone().and_then(|host| host.try_into().ok()).unwrap_or(place.ip().into());
    let config = Arc::new(tls::config(mode, address.authority_file.as_deref())?);
    Ok(Box::new(StreamOwned::new(ClientConnection::new(config, name)?, stream)))
}

fn names(list: &Bson) -> Vec<String> {
    list.fields().iter().filter_map(|(_, item)| Some(item.get("name").text()?.into())).collect()
}

impl Server for MongoDb {
    fn read(&mut self) -> anyhow::Result<Reading> {
        let status = self.status()?;
        let counter =
            |name| status.get(name).number().with_context(|| format!("the server has no counter {name}"));
        let (work, uptime_s) = (counter(PROTOCOL.work)?, counter(PROTOCOL.uptime_s)?);
        Ok(Reading { ops: work - self.own_requests, queries: None, errors: None, uptime_s })
    }

    fn settings(&mut self) -> anyhow::Result<BTreeMap<String, String>> {
        let version = self.run("admin", [("buildInfo", ONE)])?.get("version").text().map(String::from);
        let mut all = Vec::from_iter(version.map(|version| ("version".to_owned(), version)));
        let parameters = self.run("admin", [("getParameter", Bson::Text("*".into()))]).unwrap_or(Bson::Other);
        for (name, value) in parameters.fields().iter().filter(|(name, _)| name != "ok") {
            match value {
                Bson::Number(number) => all.push((name.clone(), number.to_string())),
                Bson::Bool(is_set) => all.push((name.clone(), is_set.to_string())),
                Bson::Text(text) => all.push((name.clone(), text.clone())),
                _ => {}
            }
        }
        Ok(settings::keep(&PROTOCOL, all))
    }

    fn begin_watching(&mut self) -> anyhow::Result<Option<f64>> {
        let status = self.status()?;
        Ok(["connections.current", "connections.available"]
            .iter()
            .map(|name| status.get(name).number())
            .sum())
    }

    fn counters(&mut self) -> anyhow::Result<Values> {
        let mut values = Values::new();
        self.status()?.walk("", &mut |name, value| {
            values.extend(value.number().map(|it| (Counter::new(name, ""), it)))
        });
        Ok(values)
    }

    fn catalog(&mut self) -> anyhow::Result<Catalog> {
        let named = self.database.clone().filter(|name| name != "admin");
        let databases = match &named {
            Some(database) => vec![database.clone()],
            None => names(self.run("admin", [("listDatabases", ONE), ("nameOnly", YES)])?.get("databases")),
        };
        let mut collections = Vec::new();
        for database in databases.iter().filter(|name| !["admin", "config", "local"].contains(&name.as_str()))
        {
            let filter = ("filter", Bson::document([("type", Bson::Text("collection".into()))]));
            let reply =
                self.run(database, [("listCollections", ONE), ("nameOnly", YES), filter, Self::one_batch()])?;
            collections
                .extend(names(reply.get("cursor.firstBatch")).into_iter().map(|name| (database, name)));
            anyhow::ensure!(collections.len() <= MOST_TABLES, "there are too many collections");
        }
        let mut indexes = Vec::new();
        for (database, collection) in collections {
            let reply =
                self.run(database, [("listIndexes", Bson::Text(collection.clone())), Self::one_batch()])?;
            for (_, index) in
                reply.get("cursor.firstBatch").fields().iter().filter(|(_, it)| *it.get("hidden") != YES)
            {
                indexes.push(Index {
                    table: if named.is_some() {
                        collection.clone()
                    } else {
                        format!("{database}.{collection}")
                    },
                    name: index.get("name").text().unwrap_or_default().into(),
                    columns: index.get("key").fields().iter().map(|(field, _)| field.clone()).collect(),
                });
            }
        }
        indexes.sort();
        Ok(Catalog { database: named.unwrap_or_default(), indexes: Some(indexes), ..Catalog::default() })
    }
}
