//! Words that say what a name holds, whichever program it belongs to.

use std::collections::HashSet;
use std::sync::LazyLock;

type Words = LazyLock<HashSet<&'static str>>;

fn set(list: &'static str) -> HashSet<&'static str> {
    list.split_ascii_whitespace().collect()
}

/// A name with one of these words holds a number.
pub static QUANTITIES: Words = LazyLock::new(|| {
    set("
    age backlog batch bits buffer buffers bytes cache capacity clients concurrency connections conns cores
    cost count cpus days delay depth duration entries events factor files fraction frequency gb hours
    instances interval iterations jobs kb keepalive len length level levels lifetime limit loops max
    maximum mb mem memory millis min minimum minutes ms multiplier num number ops pages parallelism
    partitions pct percent percentage percentile period pipeline precision priority probability processes
    queries rampup range rate ratio reads records repeat requests retries rounds rows runtime samples scale
    sec seconds secs sessions shards size sizes sleep slots stack tables target terminals threads threshold
    time timeout transactions tries ttl us usec usecs users verbosity warehouses warmup weight width workers
    writes")
});

/// A name that ends in one of these holds a keyword.
pub static CHOICES: Words = LazyLock::new(|| {
    set("
    algorithm algorithms allocator behavior charset collation compression compressor consistency
    distribution driver encoding engine format handling isolation level libraries method mode policy
    priority protocol strategy style test tests type verbosity version workload")
});

/// A name that ends in one of these holds a host, a user or a database.
pub static PLACES: Words = LazyLock::new(|| {
    set(
        "address addresses bind database db dbname host hostname name schema server table uri url user username",
    )
});

/// A name that ends in one of these holds a path.
pub static PATHS: Words = LazyLock::new(|| {
    set("
    basedir config datadir dir directories directory file filename logfile path pidfile socket tmpdir
    unixsocket")
});

/// A label with one of these words describes a run.
pub static DESCRIPTIONS: Words = LazyLock::new(|| {
    set("
    arch arm bench benchmark branch build case cflags cloud cluster comment commit compiler conf
    configuration cpu dataset date description device disk distro env environment experiment filesystem
    flavor flavour fs git group hardware image instance iteration job kernel kind label machine malloc mix model
    node note os patch phase platform pr profile ref region release rev revision round run scenario
    scheduler setting setup sha side stage step storage suite tag ticket title tool trial tuning variant
    zone")
});

/// Descriptions that are written with slashes. Elsewhere `a/b` may be a login.
pub static SLASHED: Words = LazyLock::new(|| set("branch build device disk image mix ref tag test workload"));

/// The words of a name, in lower case: `wiredTigerCacheSizeGB` and `innodb-io-capacity` alike.
pub fn of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let letters = Vec::from_iter(format!(" {name} ").chars());
    for &[previous, letter, next] in letters.array_windows() {
        if letter.is_uppercase() && (previous.is_lowercase() || next.is_lowercase()) {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
    }
    spaced
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(Into::into)
        .collect()
}

/// A word that overrules the harmless ones beside it, as in `db_password` and `password_db`.
/// Nothing is kept merely because it is missing here.
pub fn is_credential(word: &str) -> bool {
    let parts = ["pass", "pwd", "secret", "token", "auth", "cred", "conninfo", "dsn", "login", "private"];
    parts.iter().any(|part| word.contains(part)) && word != "bypass"
        || ["p", "pw", "pin", "psk", "otp", "salt", "cookie"].contains(&word)
}

/// Whether the last word says that the value itself is a credential.
pub fn ends_in_credential(words: &[String]) -> bool {
    words.last().is_some_and(|last| is_credential(last) || last.ends_with("key"))
}
