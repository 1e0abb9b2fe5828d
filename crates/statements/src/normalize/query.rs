//! SELECT, INSERT and their like, in which a bare word is a name or a keyword and never a value.

use super::token::{Role, Token, after_brackets, key_at, last_key, longest_phrase};
use crate::vocabulary::{
    FUNCTION, MYSQL_RESERVED, POSTGRES_RESERVED, QUERY_PHRASES, STARTS_PHRASE, UNIT, VERB,
};

/// Tells keywords from names and folds values. Gives true if the tokens ran out in a list that stood last.
pub fn normalize<'a>(is_mysql: bool, tokens: &[Token<'a>], out: &mut Vec<Token<'a>>) -> bool {
    let reserved = if is_mysql { MYSQL_RESERVED } else { POSTGRES_RESERVED };
    let (mut at, mut depth, mut is_upsert, mut ends_in_list) = (0, 0, false, false);
    while let Some(&(mut token)) = tokens.get(at) {
        let (previous, next) = (last_key(out), key_at(tokens, at + 1));
        if token.key == "VALUE"
            && next == "("
            && out.last().is_some_and(|last| last.is_object || last.key == ")")
        {
            token = Token::word("VALUES");
        }
        let list_end = match (token.key, next) {
            ("VALUES", "(" | "ROW") if !is_upsert => rows_end(tokens, at + 1),
            ("IN", "(") | ("ARRAY", "[") => values_end(tokens, at + 1),
            _ => None,
        };
        if let Some(end) = list_end {
            let [open, close] = if next == "[" { ["[", "]"] } else { ["(", ")"] }.map(Token::symbol);
            out.extend([token.as_keyword(), open, Token::FOLDED, close]);
            (at, ends_in_list) = (end, depth == 0);
            continue;
        }
        ends_in_list = false;
        if token.has(STARTS_PHRASE)
            && let Some(length) = longest_phrase(&tokens[at..], &QUERY_PHRASES)
        {
            is_upsert |= next == "DUPLICATE";
            depth += i32::from(next == "(");
            out.extend(tokens[at..at + length].iter().map(|token| token.as_keyword()));
            at += length;
            continue;
        }
        match token.key {
            "(" => depth += 1,
            ")" => depth -= 1,
            // A stored procedure's variables reach the statement's text in this form.
            "NAME_CONST" if next == "(" => {
                at = after_brackets(tokens, at + 1).unwrap_or(tokens.len()) - 1;
                token = Token::VALUE;
            }
            "NULL" if !matches!(previous, "IS" | "NOT") => token = Token::VALUE,
            _ => {}
        }
        if matches!(token.key, "ALTER" | "CREATE" | "GRANT" | "IDENTIFIED" | "REVOKE")
            || is_prose(&tokens[at..])
        {
            out.push(Token::DROPPED);
            return false;
        }
        if token.role == Role::Value {
            drop_signs(out);
        } else if token.role == Role::Name {
            let is_call = next == "(" && token.has(FUNCTION);
            let is_unit = token.has(UNIT) && (previous == "?" || (previous, next) == ("(", "FROM"));
            if (at == 0 && token.has(VERB)) || (token.has(reserved) && !is_call) || is_unit {
                token = token.as_keyword();
            }
        }
        if token.is_name() {
            let is_qualified =
                previous == "." && out.iter().nth_back(1).is_some_and(|schema| schema.is_object);
            token.is_object = is_qualified || matches!(previous, "INTO" | "INSERT" | "REPLACE" | "IGNORE");
        }
        out.push(token);
        at += 1;
    }
    ends_in_list
}

/// A name may have an alias, but three unknown words in a row are not SQL.
fn is_prose(tokens: &[Token]) -> bool {
    tokens
        .get(..3)
        .is_some_and(|three| three.iter().all(|token| token.role == Role::Name && token.key.is_empty()))
}

/// Drops the signs before a value, unless they add it to something or subtract it.
fn drop_signs(out: &mut Vec<Token>) {
    while let [.., before, sign] = &out[..]
        && matches!(sign.key, "+" | "-")
    {
        let ends_operand = matches!(before.key, "?" | ")" | "]" | "END" | "NULL")
            || before.is_name()
            || before.has(UNIT)
            || ["CURRENT_", "LOCALTIME"].iter().any(|start| before.key.starts_with(start));
        if ends_operand {
            return;
        }
        out.pop();
    }
}

fn has_subquery(tokens: &[Token]) -> bool {
    tokens.iter().any(|token| matches!(token.key, "SELECT" | "TABLE"))
}

/// The end of a list in brackets, unless it holds a subquery or starts with a column.
fn values_end(tokens: &[Token], open: usize) -> Option<usize> {
    let end = after_brackets(tokens, open).unwrap_or(tokens.len());
    let starts_with_column = matches!(&tokens[open + 1..end], [first, second, ..]
        if first.is_name() && !matches!(first.key, "NULL" | "ARRAY") && !matches!(second.key, "(" | "?"));
    (!starts_with_column && !has_subquery(&tokens[open..end])).then_some(end)
}

/// The end of the rows after VALUES, unless the first holds a subquery.
fn rows_end(tokens: &[Token], mut at: usize) -> Option<usize> {
    let mut end = None;
    loop {
        at += usize::from(key_at(tokens, at) == "ROW");
        if at >= tokens.len() {
            return Some(tokens.len());
        }
        if tokens[at].key != "(" {
            return end;
        }
        let row_end = after_brackets(tokens, at).unwrap_or(tokens.len());
        if end.is_none() && has_subquery(&tokens[at..row_end]) {
            return None;
        }
        end = Some(row_end);
        if key_at(tokens, row_end) != "," {
            return end;
        }
        at = row_end + 1;
    }
}
