//! The description of a program's command line.

/// A program's names, and which of its options and variables are harmless.
///
/// Each field is a list of words, in which `*` at either end of a word stands for any text. A word
/// that starts with `-` is an option of this program alone. Any other is the name of a variable or
/// of a long option, in lower case with `_` for `-`, and is harmless under every program. Names that
/// explain themselves, such as `*_size` and `*_mode`, are in `harmless/words.rs` and need no entry.
#[derive(Debug)]
pub struct Program {
    pub names: &'static str,
    /// Options that take no value.
    pub(crate) switches: &'static str,
    pub(crate) numbers: &'static str,
    pub(crate) ports: &'static str,
    /// Enumerations, lists of them, and versions.
    pub(crate) keywords: &'static str,
    /// Hosts, users and databases.
    pub(crate) places: &'static str,
    pub(crate) paths: &'static str,
    /// Options that take `NAME=VALUE`.
    pub(crate) assignments: &'static str,
    /// Options that take a shell script.
    pub(crate) scripts: &'static str,
    /// Options whose value is left out even if it looks like another option.
    pub(crate) secrets: &'static str,
    /// Operands that are harmless wherever they stand, such as subcommands.
    pub(crate) verbs: &'static str,
    pub(crate) operands: Operands,
    /// `-name` means `--name`.
    pub(crate) has_single_dash_names: bool,
}

/// What the operands are, other than the verbs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operands {
    Unknown,
    /// The name or URL of a database.
    Database,
    /// A statement and its data, to the end of the line.
    Statement,
    /// A command to run.
    Command,
    /// A number, such as a time limit, and then a command.
    NumberThenCommand,
    /// A host or user, and then a command.
    PlaceThenCommand,
    /// A container or image, and then a command or the arguments of its entry point.
    ContainerThenArguments,
}

impl Program {
    pub(crate) const UNKNOWN: Self = Self {
        names: "",
        switches: "",
        numbers: "",
        ports: "",
        keywords: "",
        places: "",
        paths: "",
        assignments: "",
        scripts: "",
        secrets: "",
        verbs: "",
        operands: Operands::Unknown,
        has_single_dash_names: false,
    };

    /// Whether a path or a bare name is this program's.
    pub fn is_named(&self, path: &str) -> bool {
        lists(self.names, path.rsplit('/').next().unwrap_or(path))
    }
}

pub(crate) fn lists(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|pattern| matches(pattern, word))
}

pub(crate) fn matches(pattern: &str, word: &str) -> bool {
    match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(end), _) => word.ends_with(end),
        (_, Some(start)) => word.starts_with(start),
        _ => word == pattern,
    }
}
