//! A load tool's command line as pairs of option and value.

use crate::harmless::HIDDEN;
use crate::program::{Operands, lists};
use crate::tools::{TOOLS, Tool};

const DEEPEST_SCRIPT: usize = 4;
/// The name under which a word is listed that belongs to no option.
pub const OPERAND: &str = "operand";
/// The value of an option that takes none.
pub const SET: &str = "on";

#[derive(Clone)]
pub struct Invocation {
    pub tool: &'static Tool,
    /// In their order. Each option has one spelling, and `-p name=value` is listed as `name`.
    pub options: Vec<(String, String)>,
}

impl Invocation {
    /// The last known tool that a command runs, behind whatever wrappers and shells. Those before it prepare.
    pub fn find(words: &[String]) -> Option<Self> {
        let words = flatten(words, 0);
        words.rsplit(|word| ["&&", "||", "|", ";", "&"].contains(&word.as_str())).find_map(|command| {
            let named = |word: &String| TOOLS.iter().copied().find(|tool| tool.program.is_named(word));
            let (at, tool) = command.iter().enumerate().find_map(|(at, word)| Some((at, named(word)?)))?;
            Some(Self { tool, options: read(tool, &command[at + 1..]) })
        })
    }

    /// The last value of an option.
    pub fn value(&self, option: &str) -> Option<&str> {
        self.options.iter().rev().find(|(name, _)| name == option).map(|(_, value)| value.as_str())
    }
}

/// Puts the words of a shell's script in its place.
fn flatten(words: &[String], depth: usize) -> Vec<String> {
    let has_tool = |words: &[String]| {
        words.iter().any(|word| !word.contains(' ') && TOOLS.iter().any(|tool| tool.program.is_named(word)))
    };
    if depth == DEEPEST_SCRIPT || depth == 0 && has_tool(words) {
        return words.to_vec();
    }
    let inner = |word: &String| {
        let lines = word.replace("\\\n", " ").replace('\n', " ; ").replace("; ", " ; ");
        let script =
            shlex::split(&lines).filter(|words| words.len() > 1).map(|words| flatten(&words, depth + 1));
        script.filter(|words| has_tool(words)).unwrap_or_else(|| vec![word.clone()])
    };
    words.iter().flat_map(inner).collect()
}

fn read(tool: &Tool, words: &[String]) -> Vec<(String, String)> {
    let program = &tool.program;
    let takes_value = |option: &str| {
        let p = program;
        let all = [p.numbers, p.ports, p.keywords, p.places, p.paths, p.assignments, p.secrets];
        all.iter().any(|list| list.split_ascii_whitespace().any(|listed| listed == option))
    };
    let is_redirection = |word: &str| word.trim_start_matches(['1', '2', '&']).starts_with(['>', '<']);
    let mut options = Vec::new();
    let mut add = |option: &str, value: &str| {
        let (name, value) = match value.split_once('=').filter(|_| lists(program.assignments, option)) {
            Some((name, value)) => (name.into(), value),
            None => (tool.spelling(option), value),
        };
        options.push((name, value.to_owned()));
    };
    let mut words = words.iter().map(String::as_str).take_while(|word| !is_redirection(word)).peekable();
    while let Some(word) = words.next() {
        if !word.starts_with('-') || word == "-" {
            add(OPERAND, word);
            if program.operands == Operands::Statement {
                break;
            }
        } else if lists(program.switches, word) {
            add(word, SET);
        } else if takes_value(word) {
            add(word, words.next().unwrap_or_default());
        } else if word.starts_with("--") || program.has_single_dash_names {
            let is_value = |next: &&str| !next.starts_with('-') && !lists(program.verbs, next);
            let (name, value) =
                word.split_once('=').unwrap_or_else(|| (word, words.next_if(is_value).unwrap_or(SET)));
            add(&format!("--{}", name.trim_start_matches('-')), value);
        } else {
            // Short options, of which the last may have its value attached: `-nc8`.
            for (at, letter) in word.char_indices().skip(1) {
                let (option, rest) = (format!("-{letter}"), &word[at + letter.len_utf8()..]);
                if lists(program.switches, &option) {
                    add(&option, SET);
                    continue;
                }
                let next =
                    rest.is_empty().then(|| words.next_if(|next| takes_value(&option) || *next == HIDDEN));
                add(&option, next.map_or(rest, |next| next.unwrap_or(SET)));
                break;
            }
        }
    }
    options
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(line: &str) -> String {
        let found = Invocation::find(&shlex::split(line).unwrap()).unwrap();
        Vec::from_iter(found.options.iter().map(|(name, value)| format!("{name}={value}"))).join(" ")
    }

    #[test]
    fn every_way_to_write_an_option_gives_the_same_pair() {
        for line in [
            "pgbench -n -c 8 -M prepared shop",
            "env A=b taskset -c 1 /usr/bin/pgbench -nc8 --protocol=prepared shop",
            "sh -c 'pgbench -i shop && exec pgbench --no-vacuum --client 8 -Mprepared shop 2>&1 | tee log'",
        ] {
            assert_eq!(options(line), "-n=on -c=8 -M=prepared operand=shop", "{line}");
        }
        assert_eq!(
            options("sysbench oltp_insert --mysql_ssl run"),
            "operand=oltp_insert --mysql-ssl=on operand=run"
        );
        assert_eq!(
            options("go-ycsb run pg -p pg.password='a b=c'"),
            "operand=run operand=pg pg.password=a b=c"
        );
    }
}
