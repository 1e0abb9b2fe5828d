//! The description of a load tool.

use crate::Program;
use crate::databases::Protocol;
use crate::program::lists;

/// For some protocols, or `*` for all: a part of the login, and the options that give it, of which the
/// first that is there counts. A word that starts with `=` is the tool's default.
///
/// The parts are those of a URL (`user`, `password`, `host`, `dbname`, `defaults-file`), and these:
///
/// | Part | Is |
/// |---|---|
/// | `url` | a URL, or one of PostgreSQL's connection strings, or the name of a database |
/// | `user:password` | a password, perhaps after a user and a colon |
/// | `tls` | a switch |
/// | `clients` | how many connections the tool opens |
/// | `file` | a file of more options |
/// | `options-only` | set if the tool reads neither the client's environment nor its option files |
pub type LoginOptions = &'static [(&'static str, &'static str, &'static str)];

#[derive(Debug)]
pub struct Tool {
    /// As a feed gives it.
    pub name: &'static str,
    pub program: Program,
    /// Programs that are this tool only with a subcommand, such as `("cockroach", "workload")`.
    pub subcommands: &'static [(&'static str, &'static str)],
    /// What it can drive. Empty if that may be anything.
    pub speaks: &'static [&'static Protocol],
    /// The database runs inside it, so its CPU time is no client's.
    pub is_embedded: bool,
    /// One of its threads drives many connections.
    pub multiplexes: bool,
    /// The operands that name a test, as a [`Program`] lists words, and the options that do.
    pub(crate) tests: &'static str,
    pub test_options: &'static [&'static str],
    /// The options that set the number of clients, for a tool whose reports do not give it.
    pub client_options: &'static [&'static str],
    pub default_clients: Option<u32>,
    /// The options that set how many requests each client keeps in flight.
    pub pipeline_options: &'static [&'static str],
    /// The options that set a warm-up whose reports look like the run's.
    pub warm_up_options: &'static [&'static str],
    /// The options that set how many runs each summary is the mean of.
    pub repeat_options: &'static [&'static str],
    pub transaction_log: Option<TransactionLog>,
    /// The options that set a fixed rate.
    pub rate_options: &'static [&'static str],
    /// The options that turn interval reports on.
    pub report_options: &'static [&'static str],
    /// How to make it print intervals.
    pub advice: &'static str,
    pub(crate) login: LoginOptions,
    /// Other spellings of its options, each written as `OTHER=USUAL`.
    pub(crate) aliases: &'static str,
    /// Each written as `OPTION=VALUE`.
    pub(crate) defaults: &'static str,
    /// Options that may be given several times. Of any other, the last counts.
    pub(crate) repeated: &'static str,
    /// Options that say where the server is, how long to run or what to print, and not what to send.
    pub(crate) incidental: &'static str,
}

/// Files to which a tool logs each transaction.
#[derive(Debug)]
pub struct TransactionLog {
    /// Whether a word of the command line turns them on.
    pub is_switch: fn(&str) -> bool,
    pub prefix_options: &'static [&'static str],
    pub default_prefix: &'static str,
}

impl Tool {
    pub(crate) const UNKNOWN: Self = Self {
        name: "",
        program: Program::UNKNOWN,
        subcommands: &[],
        speaks: &[],
        is_embedded: false,
        multiplexes: false,
        tests: "",
        test_options: &[],
        client_options: &[],
        default_clients: None,
        pipeline_options: &[],
        warm_up_options: &[],
        repeat_options: &[],
        transaction_log: None,
        rate_options: &[],
        report_options: &[],
        advice: "",
        login: &[],
        aliases: "",
        defaults: "",
        repeated: "",
        incidental: "",
    };

    /// Whether a path or a bare name, with the word that follows it, runs this tool.
    pub fn is_started_by(&self, path: &str, next: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        let subcommand = self.subcommands.iter().find(|(program, _)| *program == name);
        subcommand.map_or(self.program.is_named(path), |(_, subcommand)| *subcommand == next)
    }

    pub fn is_test(&self, word: &str) -> bool {
        !word.starts_with('-') && lists(self.tests, word)
    }

    pub fn logs_in(&self) -> bool {
        !self.login.is_empty()
    }

    /// The usual spelling of an option.
    pub(crate) fn spelling(&self, option: &str) -> String {
        let option =
            if self.program.has_single_dash_names { option.into() } else { option.replace('_', "-") };
        paired(self.aliases, &option).map_or(option, String::from)
    }

    /// The value that an option has when it is not given, if that is known.
    pub fn default_of(&self, option: &str) -> Option<&'static str> {
        paired(self.defaults, option).or(lists(self.program.switches, option).then_some("off"))
    }

    pub fn adds_up(&self, option: &str) -> bool {
        lists(self.repeated, option)
    }

    /// Whether an option bears on the work that the server is given.
    pub fn shapes_the_load(&self, option: &str) -> bool {
        let gives_login = |(_, part, options): &(_, &str, &str)| {
            !["clients", "tls", "file"].contains(part) && lists(options, option)
        };
        !lists(self.incidental, option)
            && !lists(self.program.ports, option)
            && !self.login.iter().any(gives_login)
    }
}

fn paired(pairs: &'static str, name: &str) -> Option<&'static str> {
    pairs.split_ascii_whitespace().find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}
