//! The address with which a load tool logs in.

use crate::address::{Address, Environment, Kind, Tls};

impl Address {
    /// `parts` are those that [`hostprof_known::options::Invocation::login`] gives.
    pub fn of_load(kind: Kind, parts: &[(&str, String)], environment: Environment) -> anyhow::Result<Self> {
        let part = |wanted| {
            parts.iter().find(|(name, value)| *name == wanted && !value.is_empty()).map(|(_, value)| value)
        };
        let mut address = Self::blank(kind);
        match part("url").map(|text| text.trim_start_matches("jdbc:")) {
            Some(url) if url.contains("://") => address = Self { kind, ..Self::from_url(url, true)? },
            Some(pairs) if pairs.contains('=') => {
                let words = shlex::split(&pairs.replace(" = ", "=")).unwrap_or_default();
                for (name, value) in words.iter().filter_map(|word| word.split_once('=')) {
                    address.set(name, value)?;
                }
            }
            database => address.database = database.map(String::from),
        }
        // As in libpq and the JDBC drivers, what the URL says comes before the options.
        let mut options = Vec::new();
        for (name, value) in parts.iter().filter(|(_, value)| !value.is_empty()) {
            match (*name, value.split_once(':')) {
                ("user:password", Some((user, password))) => {
                    options.extend([("user", user), ("password", password)])
                }
                ("user:password", None) => options.push(("password", value)),
                ("tls", _) => address.tls = Some(Tls::Required),
                ("authSource", _) => address.login_database = Some(value.clone()),
                _ => options.push((name, value)),
            }
        }
        // Redis's clients take a lone word before the `@` as the password.
        if kind == Kind::Redis && address.password.is_none() {
            address.password = address.user.take();
        }
        let address =
            address.or_from(options.into_iter().map(|(name, value)| (name.into(), value.into())))?;
        let environment = if part("options-only").is_some() { Environment::default() } else { environment };
        Ok(Self { environment, is_of_load: true, ..address })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_comes_from_a_url_a_connection_string_or_options() {
        for (kind, parts) in [
            (Kind::Postgres, &[("url", "dbname=shop user=me password='p w' connect_timeout=3")][..]),
            (Kind::Postgres, &[("user", "me"), ("password", "p w"), ("url", "jdbc:postgresql://h/shop?a=b")]),
            (Kind::Postgres, &[("user", "me"), ("password", "p w"), ("url", "shop")]),
            (Kind::MongoDb, &[("url", "mongodb://me:p%20w@a:1,b:2/shop?w=1")]),
            (Kind::Redis, &[("user:password", "me:p w"), ("dbname", "shop")]),
        ] {
            let parts = Vec::from_iter(parts.iter().map(|(name, value)| (*name, value.to_string())));
            let Address { user, password, database, .. } =
                Address::of_load(kind, &parts, Environment::default()).unwrap();
            assert_eq!([user, password, database].map(Option::unwrap), ["me", "p w", "shop"], "{parts:?}");
        }
    }
}
