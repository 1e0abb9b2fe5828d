//! The mask of each kind of name.

use hostprof_known::harmless::public;
use hostprof_known::rules::{self, Meanings};
use hostprof_statements::{rename, tables};
use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, Ipv6Addr};

/// The first words of settings that hostprof's own sentences name.
const SETTING_FAMILIES: [&str; 5] = ["kernel.", "vm.", "net.", "fs.", "target."];

/// Masks are handed out in order, so none can be worked back to its name by trying names.
#[derive(Default)]
pub struct Masks {
    given: HashMap<String, String>,
    /// Names that differ only in their numbers, as a statement's shape writes them: their mask and their count.
    families: HashMap<String, (String, usize)>,
    families_by_kind: HashMap<&'static str, usize>,
    addresses: HashMap<IpAddr, IpAddr>,
}

impl Masks {
    /// `orders` becomes `table_a`. `sbtest?` becomes `table_b?`, and `sbtest7` then `table_b1`.
    pub fn name(&mut self, kind: &'static str, name: &str) -> String {
        if let Some(mask) = self.given.get(name) {
            return mask.clone();
        }
        let mut family = Vec::from_iter(name.replace(|letter: char| letter.is_ascii_digit(), "?").chars());
        family.dedup_by(|letter, previous| (*letter, *previous) == ('?', '?'));
        let family = String::from_iter(family);
        let (stem, members) = self.families.entry(family.clone()).or_insert_with(|| {
            let count = self.families_by_kind.entry(kind).or_default();
            *count += 1;
            (format!("{kind}_{}", letters(*count)), 0)
        });
        let mask = match family == name {
            true => format!("{stem}{}", if name.contains('?') { "?" } else { "" }),
            false => {
                *members += 1;
                format!("{stem}{members}")
            }
        };
        self.given.insert(name.into(), mask.clone());
        mask
    }

    /// What stands for a name that the user typed, such as a mark after `--from`.
    pub fn given(&self, name: &str) -> String {
        self.given.get(name).map_or(name, String::as_str).into()
    }

    pub fn unless_public(&mut self, kind: &'static str, text: &str) -> String {
        if public::is_phrase(text) { text.into() } else { self.name(kind, text) }
    }

    pub fn program(&mut self, name: &str) -> String {
        self.unless_public("process", name)
    }

    pub fn device(&mut self, name: &str) -> String {
        if public::is_device(name) { name.into() } else { self.name("device", name) }
    }

    /// Masks a table's name, and its schema's if it has one.
    pub fn table(&mut self, name: &str) -> String {
        match name.rsplit_once('.') {
            Some((schema, table)) => format!("{}.{}", self.name("schema", schema), self.name("table", table)),
            None => self.name("table", name),
        }
    }

    pub fn statement(&mut self, shape: &str) -> String {
        tables(shape).iter().for_each(|table| drop(self.table(table)));
        rename(shape, |name| self.name("name", name))
    }

    /// Replaces an address other than loopback with one from the IPv6 range that is reserved for documentation.
    pub fn address(&mut self, address: IpAddr) -> IpAddr {
        let next = Ipv6Addr::from_bits((0x2001_0db8 << 96) + self.addresses.len() as u128 + 1);
        if address.is_loopback() { address } else { *self.addresses.entry(address).or_insert(next.into()) }
    }

    /// Keeps what tells a server's own files apart: `shop/orders.ibd` becomes `schema_a/table_a.ibd`.
    pub fn path(&mut self, path: &str) -> String {
        Vec::from_iter(path.split('/').map(|name| self.file_name(name))).join("/")
    }

    fn file_name(&mut self, name: &str) -> String {
        if public::holds_address(name) {
            return self.name("file", name);
        }
        // MySQL's temporary tables go on with numbers in hexadecimal.
        let (start, rest) = name.strip_prefix("#sql").map_or(("", name), |rest| ("#sql", rest));
        let parts = rest.split_inclusive(['.', '-']).map(|part| {
            let word = part.trim_end_matches(['.', '-']);
            let is_serial = word.starts_with('0') && word.bytes().all(|byte| byte.is_ascii_hexdigit());
            let kept = if is_serial { word.into() } else { self.unless_public("file", word) };
            kept + &part[word.len()..]
        });
        start.to_owned() + &parts.collect::<String>()
    }

    /// A library that the rules know keeps its name, which the analysis goes by.
    pub fn binary(&mut self, path: &str) -> String {
        let name = path.rsplit('/').next().unwrap_or(path);
        match name.starts_with('[') || rules::meanings(false, name, None) != Meanings::default() {
            true => name.into(),
            false if name.contains(".so") => self.path(name),
            false => self.program(name),
        }
    }

    pub fn labels(&mut self, labels: &mut BTreeMap<String, String>) {
        labels.values_mut().for_each(|value| *value = self.unless_public("label", value));
    }

    /// Masks the value of a server's variable or of a long option, unless it is a number or a keyword.
    pub fn variable(&mut self, name: &str, value: &str) -> String {
        match public::is_setting(name, value) {
            true => value.into(),
            false if value.starts_with(['/', '.']) => self.path(value),
            false => self.name("value", value),
        }
    }

    /// A word of a command line. A short option's value may follow its letter at once.
    pub fn argument(&mut self, word: &str) -> String {
        let short = word.split_at_checked(2).filter(|(option, _)| option.starts_with('-'));
        match (word.split_once('='), short) {
            (Some((name, value)), Some(("--", _))) => format!("{name}={}", self.variable(&name[2..], value)),
            (_, Some(("--", _))) => word.into(),
            (_, Some((option, value))) => format!("{option}{}", self.variable("", value)),
            _ => self.variable("", word),
        }
    }

    /// One of hostprof's own sentences, which may quote a path, an address or a name that has a mask.
    pub fn sentence(&mut self, text: &str) -> String {
        let is_gap = |letter: char| letter.is_whitespace() || ",;=()`'\"".contains(letter);
        let parts = text.split_inclusive(is_gap).map(|part| {
            let word = part.trim_end_matches(is_gap).trim_end_matches(['.', ':']);
            let is_kernels = (word.starts_with("/proc/") && !word.contains("/root/"))
                || (word.starts_with("/sys/") && !word.contains("cgroup/"))
                || SETTING_FAMILIES.iter().any(|family| word.starts_with(family));
            let kept = match word {
                _ if is_kernels || public::is_phrase(word) => word.into(),
                // Columns have names such as `time`, and no sentence quotes one.
                _ if self.given.get(word).is_some_and(|mask| !mask.starts_with("name_")) => self.given(word),
                _ if word.contains(['/', '.']) || public::holds_address(word) => self.path(word),
                _ => word.into(),
            };
            kept + &part[word.len()..]
        });
        parts.collect()
    }
}

/// `a` for 1, `z` for 26, and then `aa`.
fn letters(number: usize) -> String {
    let Some(number) = number.checked_sub(1) else { return String::new() };
    format!("{}{}", letters(number / 26), char::from(b'a' + (number % 26) as u8))
}

#[test]
fn a_table_has_one_mask_in_statements_and_files() {
    let mut masks = Masks::default();
    assert_eq!(
        masks.statement("SELECT sum(price) FROM shop.orders? WHERE id = ?"),
        "SELECT sum(name_a) FROM schema_a.table_a? WHERE name_b = ?"
    );
    let paths =
        ["shop/orders17.ibd", "shop/orders4.ibd", "pg_wal/000000010000000A0000001F", "x/db1-bin.000007"];
    assert_eq!(
        paths.map(|path| masks.path(path)),
        ["schema_a/table_a1.ibd", "schema_a/table_a2.ibd", paths[2], "x/file_a1-bin.000007"]
    );
    assert_eq!(
        masks.sentence("cannot read /proc/1/io, /srv/shop or 10.1.2.3: no I/O."),
        "cannot read /proc/1/io, /file_b/schema_a or file_c1: no I/O."
    );
    assert_eq!([1, 26, 27, 703].map(letters), ["a", "z", "aa", "aaa"]);
}
