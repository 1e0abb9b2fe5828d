//! Splits a shape into keywords, names and symbols.

use crate::vocabulary::{self, AUTOVACUUM, WRAPAROUND, is_name_character};
use std::ops::Range;

pub struct Piece<'a> {
    /// A keyword or a symbol. It is empty for a name.
    pub key: &'a str,
    /// A name without its quotes.
    pub name: Option<&'a str>,
    /// Where the key or the name stands in the shape.
    pub place: Range<usize>,
}

pub fn pieces(shape: &str) -> Vec<Piece<'_>> {
    let (mut at, end) = match shape.strip_prefix(AUTOVACUUM) {
        Some(work) => (AUTOVACUUM.len(), AUTOVACUUM.len() + work.trim_end_matches(WRAPAROUND).len()),
        None => (0, shape.len()),
    };
    let is_in_name = |character| is_name_character(character) || character == '?';
    let mut pieces = Vec::new();
    while let Some(first) = shape[at..end].chars().next() {
        let rest = &shape[at..end];
        let is_quoted = first == '"' || first == '`';
        let place = if is_quoted {
            at + 1..rest[1..].find(first).map_or(end, |length| at + 1 + length)
        } else if is_in_name(first) {
            at..rest.find(|character| !is_in_name(character)).map_or(end, |length| at + length)
        } else {
            at..at + first.len_utf8()
        };
        at = end.min(place.end + usize::from(is_quoted));
        let text = &shape[place.clone()];
        if is_quoted || (is_in_name(first) && text != "?" && vocabulary::look_up(text).upper != text) {
            pieces.push(Piece { key: "", name: Some(text), place });
        } else if first != ' ' {
            pieces.push(Piece { key: text, name: None, place });
        }
    }
    pieces
}

/// The key of a piece, or nothing past the end.
pub fn key_at<'a>(pieces: &[Piece<'a>], at: usize) -> &'a str {
    pieces.get(at).map_or("", |piece| piece.key)
}

/// Each statement, without a `SET STATEMENT ... FOR` before it.
pub fn statements<'p, 'a>(pieces: &'p [Piece<'a>]) -> impl Iterator<Item = &'p [Piece<'a>]> {
    pieces.split(|piece| piece.key == ";").map(|statement| {
        match statement.iter().position(|piece| piece.key == "FOR") {
            Some(at) if key_at(statement, 1) == "STATEMENT" => &statement[at + 1..],
            _ => statement,
        }
    })
}
