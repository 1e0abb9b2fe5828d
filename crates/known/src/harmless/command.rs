//! Command lines. A word is read by the grammar of the program that will receive it, and that
//! program is known only at the start of the line or where a known wrapper takes its command. So
//! in `bench.sh postgres -p 1234` nothing says that 1234 is a port.

use super::shape::{Shape, is_made_of, is_name, is_path, url};
use super::variable::{self, lists_by_shape, programs};
use super::{HIDDEN, words};
use crate::program::{Operands, Program, lists};

const DEEPEST_SCRIPT: usize = 4;

/// A command line with [`HIDDEN`] for all that is not known to be harmless, word for word.
pub fn command(words: &[String]) -> Vec<String> {
    Reader::new(Next::Program, 0).read_all(words)
}

struct Reader {
    program: &'static Program,
    /// What the program's next operand is.
    operands: Operands,
    next: Next,
    /// How many scripts this command is inside.
    depth: usize,
}

/// What the words so far say of the next one.
#[derive(Clone)]
enum Next {
    Program,
    /// Perhaps a program, and perhaps data.
    LikelyProgram,
    Argument,
    Value(Takes),
    /// The value of this long option, unless that is a switch.
    PerhapsValue(String),
    /// Whatever an unknown short option takes, or another option.
    Doubtful,
    /// The rest of the line is a statement and its data.
    Data,
}

#[derive(Clone, Copy)]
enum Takes {
    Shape(Shape),
    Assignment,
    Script,
    Secret,
}

impl Reader {
    fn new(next: Next, depth: usize) -> Self {
        Self { program: &Program::UNKNOWN, operands: Operands::Unknown, next, depth }
    }

    fn read_all(mut self, words: &[String]) -> Vec<String> {
        words.iter().map(|word| self.read(word).unwrap_or_else(|| HIDDEN.into())).collect()
    }

    fn read(&mut self, word: &str) -> Option<String> {
        let is_option = word.starts_with('-') && word.len() > 1;
        match std::mem::replace(&mut self.next, Next::Argument) {
            Next::Value(takes) => {
                let kept = self.value(takes, word);
                if kept.is_none() && is_option {
                    self.doubt();
                }
                kept
            }
            _ if ["&&", "||", "|", ";", "&"].contains(&word) => {
                *self = Self::new(Next::LikelyProgram, self.depth);
                Some(word.into())
            }
            Next::Data => {
                self.next = Next::Data;
                None
            }
            next @ (Next::Program | Next::LikelyProgram) if word == "--" => {
                self.next = next;
                Some(word.into())
            }
            next @ (Next::Program | Next::LikelyProgram) if !is_option => self.start(word, next),
            Next::PerhapsValue(name) if !is_option => variable::keep(&name, word).or_else(|| self.verb(word)),
            Next::Doubtful if !is_option => None,
            // A password may start with a dash.
            Next::Doubtful if word.len() > 2 && !is_surely_option(word) => {
                self.doubt();
                None
            }
            _ if is_option => self.option(word),
            _ => self.operand(word),
        }
    }

    /// A word in the place of a command: a variable of its environment, a script or a program.
    fn start(&mut self, word: &str, certainty: Next) -> Option<String> {
        *self = Self::new(Next::Argument, self.depth);
        if word.split_once('=').is_some_and(|(name, _)| is_name(name) && !name.contains(char::is_lowercase)) {
            self.next = certainty;
            return assignment(word);
        }
        if word.contains(char::is_whitespace) {
            return self.script(word, certainty);
        }
        let known = programs().find(|program| program.is_named(word));
        if let Some(program) = known {
            (self.program, self.operands) = (program, program.operands);
        }
        let is_program = matches!(certainty, Next::Program)
            || known.is_some()
            || word.starts_with("./")
            || lists("*.sh *.py", word);
        (is_program && is_path(word)).then(|| word.into())
    }

    fn script(&self, text: &str, start: Next) -> Option<String> {
        let lines = text.replace("\\\n", " ").trim().replace('\n', " ; ").replace("; ", " ; ");
        let words = shlex::split(&lines).filter(|_| self.depth < DEEPEST_SCRIPT && !text.contains("<<"))?;
        let kept = Self::new(start, self.depth + 1).read_all(&words);
        let quoted = |word: String| if word.contains(' ') { HIDDEN.into() } else { word };
        Some(Vec::from_iter(kept.into_iter().map(quoted)).join(" "))
    }

    fn operand(&mut self, word: &str) -> Option<String> {
        if let Some(verb) = self.verb(word) {
            return Some(verb);
        }
        match std::mem::replace(&mut self.operands, Operands::Unknown) {
            Operands::Unknown => url(word).or_else(|| assignment(word).filter(|kept| kept == word)),
            Operands::Database => Shape::Place.keep(word),
            Operands::Statement => {
                self.next = Next::Data;
                None
            }
            Operands::Command => self.start(word, Next::Program),
            Operands::NumberThenCommand => {
                self.next = Next::Program;
                Shape::Number.keep(word)
            }
            Operands::PlaceThenCommand => {
                self.operands = Operands::Command;
                (word.split('@').all(is_name)).then(|| word.into())
            }
            Operands::ContainerThenArguments => {
                *self = Self::new(Next::LikelyProgram, self.depth);
                is_made_of(word, "_-./:").then(|| word.into())
            }
        }
    }

    fn verb(&self, word: &str) -> Option<String> {
        (lists(self.program.verbs, word) && is_path(word)).then(|| word.into())
    }

    fn option(&mut self, word: &str) -> Option<String> {
        let (option, value) =
            word.split_once('=').map_or((word, None), |(option, value)| (option, Some(value)));
        if word == "--" || lists(self.program.switches, word) {
            return Some(word.into());
        }
        let name = option.trim_start_matches('-');
        let kept = match (self.takes(option), value) {
            (Some(takes), None) => {
                self.next = Next::Value(takes);
                return Some(word.into());
            }
            (Some(takes), Some(value)) => self.value(takes, value),
            _ if !option.starts_with("--") && !self.program.has_single_dash_names => {
                return self.letters(word);
            }
            _ if !is_name(name) => {
                self.doubt();
                return None;
            }
            (None, Some(value)) => variable::keep(name, value),
            (None, None) => {
                if variable::shapes(name).is_empty() {
                    self.doubt();
                }
                if !words::ends_in_credential(&words::of(name)) {
                    self.next = Next::PerhapsValue(name.into());
                }
                return Some(word.into());
            }
        };
        Some(format!("{option}={}", kept.as_deref().unwrap_or(HIDDEN)))
    }

    /// Short options, of which the last may have its value attached: `-nc8`.
    fn letters(&mut self, word: &str) -> Option<String> {
        let is_switch = |letter: char| lists(self.program.switches, &format!("-{letter}"));
        let Some((at, letter)) = word.char_indices().skip(1).find(|(_, letter)| !is_switch(*letter)) else {
            return Some(word.into());
        };
        let (options, attached) = word.split_at(at + letter.len_utf8());
        let kept = match self.takes(&format!("-{letter}")) {
            Some(takes) if attached.is_empty() => {
                self.next = Next::Value(takes);
                None
            }
            Some(takes) => self.value(takes, attached),
            None => {
                self.doubt();
                None
            }
        };
        let kept = kept.as_deref().unwrap_or(if attached.is_empty() { "" } else { HIDDEN });
        letter.is_ascii_alphanumeric().then(|| format!("{options}{kept}"))
    }

    /// After an unknown option, a wrapper's command cannot be told from that option's value.
    fn doubt(&mut self) {
        self.next = Next::Doubtful;
        if !matches!(self.operands, Operands::Unknown | Operands::Database | Operands::Statement) {
            (self.program, self.operands) = (&Program::UNKNOWN, Operands::Unknown);
        }
    }

    fn takes(&self, option: &str) -> Option<Takes> {
        let program = self.program;
        let others = [
            (program.assignments, Takes::Assignment),
            (program.scripts, Takes::Script),
            (program.secrets, Takes::Secret),
        ];
        let mut all = lists_by_shape(program)
            .map(|(list, shape)| (list, Takes::Shape(shape)))
            .into_iter()
            .chain(others);
        all.find(|(list, _)| list.split_ascii_whitespace().any(|listed| listed == option))
            .map(|(_, takes)| takes)
    }

    fn value(&mut self, takes: Takes, word: &str) -> Option<String> {
        match takes {
            Takes::Shape(shape) => shape.keep(word),
            Takes::Assignment => assignment(word),
            Takes::Script => {
                *self = Self::new(Next::Argument, self.depth);
                self.script(word, Next::LikelyProgram)
            }
            Takes::Secret => None,
        }
    }
}

fn assignment(word: &str) -> Option<String> {
    // Base64 ends in `=` too.
    let (name, value) =
        word.split_once('=').filter(|(name, value)| is_name(name) && !value.trim_matches('=').is_empty())?;
    Some(format!("{name}={}", variable::variable(name, value)))
}

fn is_surely_option(word: &str) -> bool {
    let name = word.strip_prefix("--").and_then(|rest| rest.split('=').next());
    name.is_some_and(|name| {
        name.chars().all(|letter| letter.is_ascii_lowercase() || "-_".contains(letter))
            || !variable::shapes(name).is_empty()
    })
}
