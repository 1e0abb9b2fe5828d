//! What the lexer makes of a text. No token can hold a literal's content.

use crate::vocabulary::{self, Word};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Keyword,
    /// A bare word that is not known to be a keyword where it stands.
    Name,
    QuotedName,
    Value,
    Symbol,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub role: Role,
    /// A name as it was written.
    pub text: &'a str,
    /// What rules match: a known word in upper case, a symbol, or `?`. It is empty for other names.
    pub key: &'a str,
    pub uses: u16,
    /// The name is a table's or an index's, so a parenthesis after it opens no call.
    pub is_object: bool,
}

impl<'a> Token<'a> {
    pub const VALUE: Self = Self { role: Role::Value, ..Self::symbol("?") };
    /// Stands for the items of a list.
    pub const FOLDED: Self = Self::symbol("...");
    /// Stands for the rest of a statement.
    pub const DROPPED: Self = Self::symbol("…");

    pub const fn symbol(key: &'a str) -> Self {
        Self { role: Role::Symbol, text: "", key, uses: 0, is_object: false }
    }

    pub fn word(text: &'a str) -> Self {
        let Word { upper, uses } = vocabulary::look_up(text);
        Self { role: Role::Name, text, key: upper, uses, is_object: false }
    }

    pub fn quoted(text: &'a str) -> Self {
        Self { role: Role::QuotedName, text, ..Self::symbol("") }
    }

    pub fn as_keyword(self) -> Self {
        if self.role == Role::Name && !self.key.is_empty() {
            Self { role: Role::Keyword, ..self }
        } else {
            self
        }
    }

    pub fn is_name(&self) -> bool {
        matches!(self.role, Role::Name | Role::QuotedName)
    }

    pub fn has(&self, uses: u16) -> bool {
        self.uses & uses != 0
    }
}

/// The key of a token, or nothing past the end.
pub fn key_at<'a>(tokens: &[Token<'a>], at: usize) -> &'a str {
    tokens.get(at).map_or("", |token| token.key)
}

pub fn last_key<'a>(tokens: &[Token<'a>]) -> &'a str {
    tokens.last().map_or("", |token| token.key)
}

/// The length of the longest phrase that the tokens start with.
pub fn longest_phrase(tokens: &[Token], phrases: &[Vec<&str>]) -> Option<usize> {
    let matches =
        |phrase: &&Vec<&str>| phrase.iter().enumerate().all(|(at, word)| key_at(tokens, at) == *word);
    phrases.iter().filter(matches).map(Vec::len).max()
}

/// The place of the first token outside brackets that is wanted, or that closes an earlier bracket.
pub fn find_outside_brackets(tokens: &[Token], is_wanted: impl Fn(&Token) -> bool) -> Option<usize> {
    let mut depth = 0;
    tokens.iter().position(|token| {
        match token.key {
            "(" | "[" => depth += 1,
            ")" | "]" => depth -= 1,
            _ => return depth == 0 && is_wanted(token),
        }
        depth < 0
    })
}

/// The place after the bracket that closes the one at `open`.
pub fn after_brackets(tokens: &[Token], open: usize) -> Option<usize> {
    find_outside_brackets(&tokens[open + 1..], |_| false).map(|inside| open + inside + 2)
}
