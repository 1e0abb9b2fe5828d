//! Replaces the user's names in a shape.

use super::pieces::{key_at, pieces};
use crate::vocabulary::{self, AUTOVACUUM, FUNCTION, STARTS_OPAQUE, TYPE, UNIT, VERB};

/// Replaces each schema, table, column, alias and function that is the user's. `replace` gets one part of a
/// qualified name at a time, without its quotes.
pub fn rename(shape: &str, mut replace: impl FnMut(&str) -> String) -> String {
    if is_redis_command(shape) {
        return shape.into();
    }
    let pieces = pieces(shape);
    let (mut renamed, mut copied) = (String::new(), 0);
    for (at, piece) in pieces.iter().enumerate() {
        let Some(name) = piece.name else { continue };
        let (previous, next) = (key_at(&pieces, at.wrapping_sub(1)), key_at(&pieces, at + 1));
        let uses = vocabulary::look_up(name).uses;
        let is_call = uses & (FUNCTION | TYPE | UNIT) != 0 && shape[piece.place.end..].starts_with('(');
        let is_type = uses & TYPE != 0 && (previous == ":" || next == "?" || (previous, next) == ("AS", ")"));
        let is_autovacuum_action = shape.starts_with(AUTOVACUUM) && previous != "." && next != ".";
        if !is_call && !is_type && !(is_autovacuum_action && matches!(name, "BRIN" | "summarize")) {
            renamed += &shape[copied..piece.place.start];
            renamed += &replace(name);
            copied = piece.place.end;
        }
    }
    renamed + &shape[copied..]
}

fn is_redis_command(shape: &str) -> bool {
    let (command, subcommand) = shape.split_once(' ').unwrap_or((shape, ""));
    let is_word = |word: &str| word.bytes().all(|byte| byte.is_ascii_uppercase() || b"-_.".contains(&byte));
    is_word(command) && is_word(subcommand) && vocabulary::look_up(command).uses & (VERB | STARTS_OPAQUE) == 0
}
