//! The files in which the databases' own clients keep their logins.

use anyhow::Context;
use std::path::Path;

/// The text of the file that was named, or of `default` in the home directory if that exists.
pub fn read(named: Option<&Path>, home: Option<&Path>, default: &str) -> anyhow::Result<String> {
    let path = named.map(Path::to_owned).or_else(|| Some(home?.join(default)).filter(|path| path.exists()));
    let Some(path) = path else { return Ok(String::new()) };
    std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
}

/// The options of some groups of a `my.cnf` or a `pg_service.conf`.
pub fn options(text: &str, groups: &[&str]) -> Vec<(String, String)> {
    let mut is_wanted = false;
    let mut options = Vec::new();
    for line in text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';'])) {
        if let Some(group) = line.strip_prefix('[') {
            is_wanted = group.split_once(']').is_some_and(|(name, _)| groups.contains(&name));
        } else if let Some((name, value)) = line.split_once('=').filter(|_| is_wanted) {
            let value = value.trim();
            let quoted =
                ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.rsplit_once(quote));
            let value = quoted
                .or(value.split_once('#'))
                .map_or(value, |(value, _)| if quoted.is_some() { value } else { value.trim() });
            options.push((name.trim().to_owned(), value.replace("\\\\", "\\")));
        }
    }
    options
}

/// The password of the first line of a `.pgpass` that fits host, port, database and user.
pub fn postgres_password(text: &str, wanted: [&str; 4]) -> Option<String> {
    text.lines().filter(|line| !line.starts_with('#')).find_map(|line| {
        let (mut fields, mut characters) = (vec![String::new()], line.chars());
        while let Some(character) = characters.next() {
            match character {
                ':' => fields.push(String::new()),
                '\\' => fields.last_mut()?.push(characters.next()?),
                _ => fields.last_mut()?.push(character),
            }
        }
        let fits = fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted);
        fields.into_iter().nth(4).filter(|_| fits)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn my_cnf_gives_only_the_client_group() {
        let text = "[mysqld]\nuser=mysql\n[client]\nuser = me # who\npassword=\"a#b c\"\r\n";
        assert_eq!(
            options(text, &["client"]),
            [("user".into(), "me".into()), ("password".into(), "a#b c".into())]
        );
    }

    #[test]
    fn pgpass_gives_the_first_line_that_fits() {
        let text = "db:5432:*:other:no\n*:*:*:me:a\\:b\n*:*:*:*:late\n";
        assert_eq!(postgres_password(text, ["db", "5432", "shop", "me"]).as_deref(), Some("a:b"));
    }
}
