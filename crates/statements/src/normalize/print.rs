//! Tokens to text, with one spacing, one case and a bounded length.

use super::token::{Role, Token, find_outside_brackets, key_at};
use crate::vocabulary::{self, FUNCTION, MYSQL_RESERVED, POSTGRES_RESERVED, TYPE, is_name_character};

/// No shape is longer. It is well under the 1,024 bytes that are copied, so that a long statement's shape ends
/// at the same place although its literals move the cut.
pub const MAX_SHAPE_BYTES: usize = 400;
/// The same limit, counting the folded select lists, which took up their part of the copy.
const MAX_UNFOLDED_BYTES: usize = 768;
/// A longer select list is folded, to the items that fit in `FOLDED_LIST_BYTES`.
const LONG_LIST_BYTES: usize = 160;
const FOLDED_LIST_BYTES: usize = 60;
const DROPPED: &str = " …";

pub fn print(is_mysql: bool, tokens: &[Token]) -> String {
    let mut text = String::with_capacity(128);
    // The place in `text` at which each token starts, and its end.
    let mut starts = Vec::with_capacity(tokens.len() + 1);
    for (at, token) in tokens.iter().enumerate() {
        starts.push(text.len());
        if at > 0 && is_spaced(is_mysql, &tokens[at - 1], token) {
            text.push(' ');
        }
        match token.role {
            Role::Name | Role::QuotedName => push_name(is_mysql, token, &mut text),
            _ => text.push_str(token.key),
        }
    }
    starts.push(text.len());
    if text.len() <= LONG_LIST_BYTES { text } else { shorten(tokens, &text, &starts) }
}

fn shorten(tokens: &[Token], text: &str, starts: &[usize]) -> String {
    let mut short = String::with_capacity(MAX_SHAPE_BYTES);
    let (mut at, mut kept_until) = (0, 0);
    let mut folded = 0..0;
    while at < tokens.len() {
        let is_folded = at == folded.start && !folded.is_empty();
        let piece = if is_folded { " ..." } else { &text[starts[at]..starts[at + 1]] };
        let is_past_copy = starts[at + 1] > MAX_UNFOLDED_BYTES && at >= kept_until;
        if is_past_copy || short.len() + piece.len() + DROPPED.len() > MAX_SHAPE_BYTES {
            if !short.ends_with(DROPPED) {
                short.push_str(DROPPED);
            }
            break;
        }
        short.push_str(piece);
        if tokens[at].key == "SELECT" && at >= folded.end {
            let list = at + 1;
            let ends_list = |token: &Token| matches!(token.key, "FROM" | "INTO" | "UNION" | ";" | "…");
            let end = find_outside_brackets(&tokens[list..], ends_list).map(|length| list + length);
            let end = end.unwrap_or(tokens.len() - usize::from(text.ends_with(DROPPED))).max(list);
            if starts[end] - starts[list] > LONG_LIST_BYTES {
                folded = list..end;
                while let Some(item) =
                    find_outside_brackets(&tokens[folded.clone()], |token| token.key == ",")
                    && starts[folded.start + item] - starts[list] <= FOLDED_LIST_BYTES
                {
                    folded.start += item + 1;
                }
                // FROM and its table are worth showing wherever they stand.
                kept_until = end + if key_at(tokens, end + 2) == "." { 4 } else { 2 };
            }
        }
        at = if is_folded { folded.end } else { at + 1 };
    }
    short
}

fn is_spaced(is_mysql: bool, previous: &Token, token: &Token) -> bool {
    match (previous.key, token.key) {
        (_, "…") => true,
        ("(" | "[" | "." | "::" | "@", _) | (_, ")" | "[" | "]" | "," | "." | "::" | ";") => false,
        ("@@", _) => !is_mysql,
        (_, "(") => !previous.is_name() || previous.is_object,
        _ => true,
    }
}

/// A name that is spelt like a keyword goes in lower case or in quotes, so that a reader of shapes can tell.
fn push_name(is_mysql: bool, token: &Token, text: &mut String) {
    let (name, word) = (token.text, vocabulary::look_up(token.text));
    let is_known = !word.upper.is_empty();
    let is_plain = name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name.chars().all(is_name_character)
        && word.uses & if is_mysql { MYSQL_RESERVED } else { POSTGRES_RESERVED } == 0;
    let quote = (token.role == Role::QuotedName && !is_plain).then_some(if is_mysql { '`' } else { '"' });
    text.extend(quote);
    let start = text.len();
    if word.uses & (FUNCTION | TYPE) != 0 {
        text.push_str(name);
    } else {
        push_folded(name, text);
    }
    if is_known || (token.role == Role::Name && !is_mysql) {
        text[start..].make_ascii_lowercase();
    }
    text.extend(quote);
}

/// Writes `?` for each run of digits, and for a hash such as that in `tmp_3fa9c2d1`.
fn push_folded(name: &str, text: &mut String) {
    for part in name.split_inclusive(['_', '-']) {
        let hash = part.trim_end_matches(['_', '-']);
        let is_hash = hash.len() >= 8
            && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
            && hash.bytes().any(|byte| byte.is_ascii_digit());
        for character in part.chars() {
            let is_kept = (is_name_character(character) || " -.#".contains(character))
                && !character.is_numeric()
                && !(is_hash && character.is_ascii_hexdigit());
            if is_kept {
                text.push(character);
            } else if !text.ends_with('?') {
                text.push('?');
            }
        }
    }
}
