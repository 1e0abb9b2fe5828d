//! The description of a database.

use crate::Program;
use crate::activities::Activity;
use crate::counters::Counters;

/// A field of type `&str` is a list of words, unless it says otherwise.
#[derive(Debug)]
pub struct Database {
    /// The server's program and its variables. A library has variables and no program.
    pub server: Program,
    pub clients: &'static [Program],
    pub protocol: Option<&'static Protocol>,
    /// The schemes of its URLs.
    pub schemes: &'static str,
    /// Those of them that ask for TLS.
    pub tls_schemes: &'static str,
    /// The rules whose headings are activities. A stripped package has only the names that it exports.
    pub(crate) activities: &'static str,
    /// Parts of the names of settings that bear on an activity, in lower case, the likeliest first.
    pub activity_settings: &'static [(Activity, &'static str)],
    /// The text of its other [`crate::rules`].
    pub(crate) rules: &'static str,
    /// Parts of the paths of the files that a commit waits for.
    pub log_files: &'static str,
    /// The server works in its data directory.
    pub works_in_data: bool,
    /// Where the log is within the data directory, if it may be a link to another device.
    pub log_directory: Option<&'static str>,
    /// Parts of the names of settings that bear on a resource. Each run of them has the rank of its
    /// first, and a diff lists the lowest ranks first.
    pub tuning: &'static [(Resource, usize, &'static str)],
    /// Parts of the names of settings that say whether a commit waits for the disk.
    pub durability: &'static str,
    /// Options that differ from one server to the next and tune nothing.
    pub identifying_options: &'static str,
    /// Parts of the names of variables that differ between any two servers or any two moments.
    pub volatile_variables: &'static str,
}

impl Database {
    pub(crate) const UNKNOWN: Self = Self {
        server: Program::UNKNOWN,
        clients: &[],
        protocol: None,
        schemes: "",
        tls_schemes: "",
        activities: "",
        activity_settings: &[],
        rules: "",
        log_files: "",
        works_in_data: false,
        log_directory: None,
        tuning: &[],
        durability: "",
        identifying_options: "",
        volatile_variables: "",
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Cpu,
    Disk,
    Fsync,
    Lock,
    Memory,
}

/// What a server's own word for a wait says of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitClass {
    Disk,
    Fsync,
    Idle,
    Lock,
    Memory,
    Network,
    Other,
}

/// What a server speaks, and the counters that `poll` reads through it.
#[derive(Debug, PartialEq)]
pub struct Protocol {
    pub name: &'static str,
    /// What `work` counts.
    pub unit: &'static str,
    pub work: &'static str,
    /// Where `work` counts something other than transactions, and the server counts these too.
    pub commits: &'static str,
    pub errors: &'static str,
    pub uptime_s: &'static str,
    pub counters: &'static Counters,
}

impl Protocol {
    pub(crate) const NOT_POLLED: Self = Self {
        name: "",
        unit: "",
        work: "",
        commits: "",
        errors: "",
        uptime_s: "",
        counters: &Counters::UNKNOWN,
    };
}
