//! A statement's text to its shape: `lexer` takes out the literals, `query` and `utility` choose what is kept
//! of each statement, and `print` writes it.

mod lexer;
mod print;
mod query;
mod quoting;
mod token;
mod utility;

pub use print::MAX_SHAPE_BYTES;

use crate::vocabulary::{AUTOVACUUM, OPAQUE_STATEMENTS, STARTS_OPAQUE, VERB, WRAPAROUND};
use quoting::Stop;
use serde::{Deserialize, Serialize};
use token::{Token, key_at, last_key, longest_phrase};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    /// MySQL and MariaDB.
    MySql,
    Postgres,
    /// Redis and Valkey.
    Redis,
}

/// More than this is treated as cut, which bounds the work.
const MAX_TEXT_BYTES: usize = 4096;

/// The statement without its literals and comments. `is_cut` says that the statement goes on past `text`.
/// Gives None if the text does not start like a statement.
pub fn shape(dialect: Dialect, text: &[u8], is_cut: bool) -> Option<String> {
    let is_cut = is_cut || text.len() > MAX_TEXT_BYTES;
    let text = &text[..text.len().min(MAX_TEXT_BYTES)];
    // PostgreSQL and Redis keep C strings, and what follows the end is left over from an earlier one.
    let c_string = || text.split(|byte| *byte == 0).next();
    match dialect {
        Dialect::MySql => sql(true, text, is_cut),
        Dialect::Postgres => match c_string()?.strip_prefix(AUTOVACUUM.as_bytes()) {
            Some(work) => autovacuum(&String::from_utf8_lossy(work)),
            None => sql(false, c_string()?, is_cut),
        },
        Dialect::Redis if is_cut => None,
        Dialect::Redis => redis_command(str::from_utf8(c_string()?).ok()?),
    }
}

fn redis_command(name: &str) -> Option<String> {
    // Only a module's commands, such as JSON.GET, have a dot, and they may be in upper case.
    let is_module = name.contains('.');
    let is_word = |word: &str| {
        let is_letter =
            |letter: char| letter.is_ascii_lowercase() || (is_module && letter.is_ascii_uppercase());
        word.len() <= 32
            && word.starts_with(is_letter)
            && word.chars().all(|letter| is_letter(letter) || "-_.".contains(letter))
    };
    name.splitn(2, '|').all(is_word).then(|| name.to_ascii_uppercase().replace('|', " "))
}

/// An autovacuum worker reports its work in words of its own, and does not quote the table's name.
fn autovacuum(work: &str) -> Option<String> {
    let actions = ["VACUUM ANALYZE ", "VACUUM ", "ANALYZE ", "BRIN summarize "];
    let action = actions.into_iter().find(|action| work.starts_with(action))?;
    let reason = if work.ends_with(WRAPAROUND) { WRAPAROUND } else { "" };
    let (schema, table) = work[action.len()..].split(' ').next()?.split_once('.')?;
    let name = print::print(false, &[Token::quoted(schema), Token::symbol("."), Token::quoted(table)]);
    // PostgreSQL's names have at most 63 bytes.
    (schema.len().max(table.len()) < 64).then(|| format!("{AUTOVACUUM}{action}{name}{reason}"))
}

enum Ending {
    Whole,
    /// More text would have been folded or dropped, so a cut here changes nothing.
    Absorbing,
    NoStatement,
}

fn sql(is_mysql: bool, text: &[u8], is_cut: bool) -> Option<String> {
    let (tokens, mut stop) = lexer::lex(is_mysql, text, is_cut);
    let mut out = Vec::with_capacity(tokens.len() + 4);
    let mut ending = Ending::Whole;
    for tokens in tokens.split(|token| token.key == ";") {
        ending = Ending::Whole;
        if tokens.is_empty() {
            continue;
        }
        if !out.is_empty() {
            out.push(Token::symbol(";"));
        }
        ending = statement(is_mysql, tokens, &mut out);
        // The statements in a routine's body are not being run.
        let has_body = tokens[0].key == "CREATE" && tokens.iter().any(|token| token.key == "BEGIN");
        if has_body || matches!(ending, Ending::NoStatement) {
            stop = Some(Stop::Unclear);
            break;
        }
    }
    if out.is_empty() {
        return None;
    }
    let is_absorbed = matches!((stop, ending), (Some(Stop::Cut), Ending::Absorbing));
    if stop.is_some() && !is_absorbed && last_key(&out) != Token::DROPPED.key {
        out.push(Token::DROPPED);
    }
    Some(print::print(is_mysql, &out))
}

fn statement<'a>(is_mysql: bool, mut tokens: &[Token<'a>], out: &mut Vec<Token<'a>>) -> Ending {
    loop {
        let parentheses = tokens.iter().take_while(|token| token.key == "(").count();
        let Some(verb) = tokens.get(parentheses) else { return Ending::NoStatement };
        if verb.has(STARTS_OPAQUE)
            && let Some(length) = longest_phrase(tokens, &OPAQUE_STATEMENTS)
        {
            out.extend(tokens[..length].iter().map(|token| token.as_keyword()));
            return Ending::Absorbing;
        }
        let is_query = match verb.key {
            "SELECT" | "TABLE" | "VALUES" | "WITH" => true,
            _ if parentheses > 0 || !verb.has(VERB) => return Ending::NoStatement,
            "CALL" | "DELETE" | "DO" | "EXECUTE" | "INSERT" | "MERGE" | "REPLACE" | "UPDATE" => true,
            _ => false,
        };
        let wrapped = if is_query {
            return if query::normalize(is_mysql, tokens, out) { Ending::Absorbing } else { Ending::Whole };
        } else if key_at(tokens, 0) == "SET" {
            utility::set(is_mysql, tokens, out)
        } else {
            utility::keep_known(is_mysql, tokens, out)
        };
        match wrapped {
            Some(statement) => tokens = statement,
            None => return Ending::Whole,
        }
    }
}
