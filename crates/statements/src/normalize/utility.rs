//! Statements that are not queries. Here a bare word may be a value, so only what is known is kept.
//!
//! Each function gives the statement that this one wraps, as EXPLAIN does, if there is one.

use super::query;
use super::token::{Role, Token, after_brackets, find_outside_brackets, key_at, last_key, longest_phrase};
use crate::vocabulary::{LAST_KEPT, NAMES_OBJECT, OPAQUE_STATEMENTS, UTILITY};

type Wrapped<'t, 'a> = Option<&'t [Token<'a>]>;

/// SET keeps its variables' names and none of their values.
pub fn set<'t, 'a>(is_mysql: bool, tokens: &'t [Token<'a>], out: &mut Vec<Token<'a>>) -> Wrapped<'t, 'a> {
    let is_assignment = |token: &Token| matches!(token.key, "=" | ":=" | "TO");
    if !tokens.iter().any(is_assignment) {
        return keep_known(is_mysql, tokens, out);
    }
    out.push(tokens[0].as_keyword());
    let mut rest = &tokens[1..];
    loop {
        if let "GLOBAL" | "LOCAL" | "PERSIST" | "PERSIST_ONLY" | "SESSION" | "STATEMENT" = key_at(rest, 0) {
            out.push(rest[0].as_keyword());
            rest = &rest[1..];
        }
        let sigil = usize::from(matches!(key_at(rest, 0), "@" | "@@"));
        let variable = sigil + name_length(&rest[sigil..]);
        if variable == sigil || !rest.get(variable).is_some_and(is_assignment) || rest[0].key == "PASSWORD" {
            out.push(Token::DROPPED);
            return None;
        }
        out.extend(&rest[..variable]);
        out.push(Token::symbol("="));
        rest = &rest[variable + 1..];
        let end = find_outside_brackets(rest, |token| is_mysql && matches!(token.key, "," | "FOR"));
        match after_subquery(rest) {
            Some(end) if is_mysql => drop(query::normalize(is_mysql, &rest[..end], out)),
            _ => out.push(Token::VALUE),
        }
        let separator = rest[end?];
        rest = &rest[end? + 1..];
        match separator.key {
            "," => out.push(separator),
            "FOR" if tokens[1].key == "STATEMENT" => {
                out.push(separator.as_keyword());
                return Some(rest);
            }
            _ => return None,
        }
    }
}

fn after_subquery(tokens: &[Token]) -> Option<usize> {
    let is_subquery = key_at(tokens, 0) == "(" && matches!(key_at(tokens, 1), "SELECT" | "WITH");
    is_subquery.then(|| after_brackets(tokens, 0).unwrap_or(tokens.len()))
}

/// How many tokens a name such as `schema.table` takes.
fn name_length(tokens: &[Token]) -> usize {
    let mut length = usize::from(tokens.first().is_some_and(Token::is_name));
    while length > 0 && key_at(tokens, length) == "." && tokens.get(length + 1).is_some_and(Token::is_name) {
        length += 2;
    }
    length
}

/// Keeps known keywords, and names where an object's name is due, up to the first token that is neither.
pub fn keep_known<'t, 'a>(
    is_mysql: bool,
    tokens: &'t [Token<'a>],
    out: &mut Vec<Token<'a>>,
) -> Wrapped<'t, 'a> {
    let verb = tokens[0].key;
    let explains = matches!(verb, "EXPLAIN" | "DESC" | "DESCRIBE" | "ANALYZE");
    let mut is_name_due = explains
        || matches!(
            verb,
            "CLOSE" | "CLUSTER" | "COPY" | "DEALLOCATE" | "DECLARE" | "FETCH" | "HANDLER" | "LOCK"
        )
        || matches!(verb, "MOVE" | "PREPARE" | "TRUNCATE" | "USE" | "VACUUM")
        || (matches!(verb, "RESET" | "SHOW") && !is_mysql);
    out.push(tokens[0].as_keyword());
    let mut at = 1;
    while let Some(&token) = tokens.get(at) {
        let (rest, previous) = (&tokens[at..], out[out.len() - 1]);
        if starts_wrapped_statement(verb, previous.key, rest) {
            return Some(rest);
        }
        let mut length = 1;
        if is_name_due
            && token.is_name()
            && (!token.has(UTILITY) || is_named_like_keyword(verb, previous.key, token.key))
        {
            length = name_length(rest);
            out.extend(rest[..length].iter().map(|part| Token {
                is_object: true,
                key: if part.is_name() { "" } else { part.key },
                uses: 0,
                ..*part
            }));
            is_name_due = false;
        } else if token.has(UTILITY) {
            out.push(token.as_keyword());
            is_name_due |= token.has(NAMES_OBJECT) || (verb, token.key) == ("RENAME", "TO");
            if token.has(LAST_KEPT) && !(verb == "SHOW" && token.key == "ENGINE") {
                at += 1;
                break;
            }
        } else if token.role == Role::Value {
            out.push(token);
        } else if token.key == "," {
            out.push(token);
            is_name_due = matches!(
                verb,
                "ANALYZE" | "DROP" | "FLUSH" | "LOCK" | "OPTIMIZE" | "RENAME" | "TRUNCATE" | "VACUUM"
            );
        } else if explains && token.key == "=" && rest.len() > 1 {
            out.extend([token, Token::VALUE]);
            length = 2;
        } else if let ("COPY", 1, Some(end)) = (verb, at, after_subquery(rest)) {
            query::normalize(is_mysql, &rest[..end], out);
            (length, is_name_due) = (end, false);
        } else if token.key == "("
            && let Some(end) = after_brackets(rest, 0)
            && (at == 1 || previous.is_object || matches!(previous.key, "KEY" | "INDEX" | "UNIQUE"))
        {
            let items = &rest[1..end - 1];
            out.push(token);
            if at == 1 {
                keep_options(items, out);
            } else if items.split(|item| item.key == ",").all(|item| matches!(item, [name] if name.is_name()))
            {
                out.extend(items);
                is_name_due = false;
            } else {
                out.push(Token::FOLDED);
                is_name_due = false;
            }
            out.push(Token::symbol(")"));
            length = end;
        } else {
            break;
        }
        at += length;
    }
    if at < tokens.len() && last_key(out) != Token::DROPPED.key {
        out.push(Token::DROPPED);
    }
    None
}

fn starts_wrapped_statement(verb: &str, previous: &str, rest: &[Token]) -> bool {
    let is_query =
        matches!(rest[0].key, "SELECT" | "INSERT" | "UPDATE" | "DELETE" | "REPLACE" | "MERGE" | "WITH")
            || after_subquery(rest).is_some();
    match (verb, previous) {
        ("EXPLAIN" | "DESC" | "DESCRIBE" | "ANALYZE", _) => {
            is_query
                || matches!(rest[0].key, "ALTER" | "CREATE" | "DECLARE" | "DROP" | "EXECUTE" | "SET")
                || longest_phrase(rest, &OPAQUE_STATEMENTS).is_some()
        }
        ("PREPARE", "AS") => true,
        (_, "AS") | ("DECLARE", "FOR") => is_query,
        _ => false,
    }
}

/// A table may be called `status` or `data`. Where one is due, only the keywords that can stand there count.
fn is_named_like_keyword(verb: &str, previous: &str, word: &str) -> bool {
    let is_table_due =
        matches!(previous, "TABLE" | "TABLES" | "EXISTS" | "ONLY" | "," | "COLUMN" | "DATABASE")
            || matches!(previous, "COPY" | "ON" | "SCHEMA" | "TRUNCATE" | "USE" | "VIEW");
    let is_keyword = matches!(word, "IF" | "ONLY" | "TABLE" | "WITH" | "FOR" | "CONCURRENTLY" | "BINARY");
    is_table_due
        && !is_keyword
        && (verb, word) != ("SHOW", "STATUS")
        && !matches!(word, "FROM" | "LIKE" | "WHERE")
}

/// PostgreSQL's `(FULL, PARALLEL 2, FORMAT json)`.
fn keep_options<'a>(options: &[Token<'a>], out: &mut Vec<Token<'a>>) {
    for (index, option) in options.split(|token| token.key == ",").enumerate() {
        out.extend((index > 0).then_some(Token::symbol(",")));
        match option {
            [name] if name.has(UTILITY) => out.push(name.as_keyword()),
            [name, ..] if name.has(UTILITY) => out.extend([name.as_keyword(), Token::VALUE]),
            _ => out.push(Token::VALUE),
        }
    }
}
