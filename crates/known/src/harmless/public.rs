//! What may stand on a page that is to be published: the words of databases, load tools and Linux.
//! Any other word may be a name of the user's.

use super::shape::{Shape, is_switch};
use super::variable::{programs, shapes};
use super::{HIDDEN, words};
use crate::tools::TOOLS;
use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::LazyLock;

/// The kernel cuts a process's name to this many bytes.
const LONGEST_PROCESS_NAME: usize = 15;

const OF_FILES: &str = "
    aof appendonly aria base bin binlog blob cnf conf control csv dblwr doublewrite frm fsm global gz ib ibd
    ibdata ibtmp ibu incr index init journal json jsonl log logfile lua mad mai manifest multixact myd myi
    options pg pgsql rdb redo relay shm slow sock sql sst subtrans temp tmp txt undo vm wal wiredtiger
    wiredtigerhs wiredtigerlog wt xact xlog xlogtemp xz zst";
const OF_LIBRARIES: &str = "
    glibc hoard jemalloc libaio libc libcrypto libicui libicuuc libjemalloc liblz libm libmimalloc librocksdb
    libsnappy libsqlite libssl libtcmalloc liburing libz libzstd mimalloc minimal so tcmalloc";
const OF_LOADS: &str = "
    after base baseline before bulk cleanup delete extended fill fillrandom fillseq get insert last like load
    new non of old oltp only overwrite point points prepare prepared random ranges read readrandom
    readwhilewriting run scan select set simple sort tpc tpcb tpcc tpch update warmup workloada workloadb
    workloadc workloadd workloade workloadf write";
const OF_SOFTWARE: &str = "
    btrfs ext feed hostprof innodb localhost madvise myisam myrocks poll postgresql primary redis rocksdb sqlite
    valkey xfs zfs";
const DEVICE_PREFIXES: &str = "
    bcache bond dm- drbd en eth ib lo loop md mmcblk nbd nvme pmem ram rbd sd sr vd wl xvd zd zram";

static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    [OF_FILES, OF_LIBRARIES, OF_LOADS, OF_SOFTWARE]
        .into_iter()
        .flat_map(str::split_ascii_whitespace)
        .collect()
});

/// A known server, client, load tool or wrapper, by its whole name or by that of its process.
pub fn is_program(name: &str) -> bool {
    let names = programs().flat_map(|program| program.names.split(' ')).map(|name| name.trim_matches('*'));
    names
        .chain(TOOLS.iter().map(|tool| tool.name))
        .any(|known| known == name || known.bytes().take(LONGEST_PROCESS_NAME).eq(name.bytes()))
}

/// A number, a switch, a known program, or known words and numbers such as `oltp_read_write` and `ib_logfile0`.
pub fn is_phrase(text: &str) -> bool {
    let is_known = |word: &str| word.len() <= 1 || WORDS.contains(&*word.to_lowercase()) || is_program(word);
    let is_worded = || text.split(|letter: char| !letter.is_alphabetic()).all(is_known);
    is_figure(text) || is_program(text) || (is_worded() && !holds_address(text))
}

/// A name that the kernel gives to a disk or an interface, such as `nvme0n1` or `enp3s0`.
pub fn is_device(name: &str) -> bool {
    let is_numbering = |rest: &str| {
        rest.len() <= 10 && rest.split(|letter: char| letter.is_ascii_digit()).all(|part| part.len() <= 2)
    };
    is_figure(name)
        || DEVICE_PREFIXES.split_ascii_whitespace().filter_map(|it| name.strip_prefix(it)).any(is_numbering)
}

/// Whether a variable's or an option's value is a quantity or a keyword, and so names nothing.
pub fn is_setting(name: &str, value: &str) -> bool {
    let is_about_names = |word: &String| {
        [word, word.trim_end_matches('s')]
            .iter()
            .any(|word| words::PLACES.contains(word) || words::PATHS.contains(word) || *word == "librarie")
    };
    let fits = |shape: &Shape| matches!(shape, Shape::Word | Shape::Keywords) && shape.keep(value).is_some();
    is_phrase(value)
        || (shapes(name).iter().any(fits)
            && !words::of(name).iter().any(is_about_names)
            && !holds_address(value))
}

fn is_figure(text: &str) -> bool {
    let is_number = || Shape::Number.keep(text).is_some() && !holds_address(text);
    text == HIDDEN || is_switch(text) || is_number()
}

/// Whether it holds an IP address other than those that every host has.
pub fn holds_address(text: &str) -> bool {
    let version_4 = text.split(|letter: char| !letter.is_ascii_digit() && letter != '.');
    let version_6 = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != ':');
    let addresses =
        version_4.chain(version_6).filter_map(|word| word.trim_matches('.').parse::<IpAddr>().ok());
    { addresses }.any(|address| !address.is_loopback() && !address.is_unspecified())
}

#[test]
fn only_known_words_are_public() {
    for text in
        ["oltp_read_write", "ib_logfile0", "4G", "0-3,8", "ON", "127.0.0.1", "mariadbd", "before.json"]
    {
        assert!(is_phrase(text), "{text}");
    }
    for text in ["orders", "read_orders", "10.1.2.3", "10.1.2.3:3306", "fd00::1", "db1", "mysqld-acme", "名"]
    {
        assert!(!is_phrase(text), "{text}");
    }
    assert!(is_setting("innodb_flush_method", "O_DIRECT") && !is_setting("cluster_name", "acme"));
    assert!(!is_setting("shared_preload_libraries", "acme") && !is_setting("replicate_do_table", "acme"));
    assert_eq!(
        ["nvme0n1", "enp3s0", "dm-0", "vg-acme", "enacme"].map(is_device),
        [true, true, true, false, false]
    );
}
