//! Bytes to tokens. Literals become `Token::VALUE` and comments vanish here, so that later steps never see them.

use super::quoting::{self, Backslash, Stop};
use super::token::{Role, Token, last_key};
use crate::vocabulary::is_name_character;

/// Longer ones come first.
const OPERATORS: [&str; 36] = [
    "->>", "#>>", "<=>", "<->", "<#>", "!~*", "~~*", "!~~", "->", "#>", "<=", ">=", "<>", "!=", "::", ":=",
    "=>", "||", "&&", "<<", ">>", "@>", "<@", "@@", "!~", "~*", "~~", "+", "-", "*", "/", "%", "<", ">", "=",
    "^",
];
const PUNCTUATION: &str = "(),;.:@!~|&#[]{}";

struct Lexer<'a> {
    is_mysql: bool,
    is_cut: bool,
    tokens: Vec<Token<'a>>,
    /// Strings that follow each other are one value.
    is_after_string: bool,
}

/// The tokens, and why the text's rest is not among them.
pub fn lex(is_mysql: bool, mut text: &[u8], is_cut: bool) -> (Vec<Token<'_>>, Option<Stop>) {
    let mut lexer = Lexer { is_mysql, is_cut, tokens: Vec::with_capacity(64), is_after_string: false };
    while !text.is_empty() {
        match lexer.step(text) {
            Ok(length) => text = &text[length..],
            Err(stop) => return (lexer.tokens, Some(if is_cut { stop } else { Stop::Unclear })),
        }
    }
    (lexer.tokens, is_cut.then_some(Stop::Cut))
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || !byte.is_ascii()
}

impl<'a> Lexer<'a> {
    /// Takes one token, comment or space, and gives its length.
    fn step(&mut self, text: &'a [u8]) -> Result<usize, Stop> {
        let is_mysql = self.is_mysql;
        match text {
            [b' ' | b'\t'..=b'\r', ..] => Ok(1),
            [b'/', b'*', ..] if is_mysql => quoting::mysql_comment(text),
            [b'/', b'*', ..] => quoting::nested_comment(text),
            [b'#', ..] | [b'-', b'-'] | [b'-', b'-', ..=b' ' | 0x7f, ..] if is_mysql => Ok(self.line(text)),
            [b'-', b'-', ..] if !is_mysql => Ok(self.line(text)),
            // To MySQL this is two minus signs. Unless a number follows, its author meant a comment.
            [b'-', b'-', next, ..] if !next.is_ascii_digit() => Err(Stop::Unclear),

            [b'\'', ..] => self.string(0, quoting::quoted(text, Backslash::MayEscape)),
            [b'"', ..] if is_mysql => self.string(0, quoting::quoted(text, Backslash::MayEscape)),
            [b'e' | b'E', b'\'', ..] if !is_mysql => {
                self.string(1, quoting::quoted(&text[1..], Backslash::Escapes))
            }
            [b'b' | b'B' | b'n' | b'N' | b'x' | b'X', b'\'', ..] => Ok(1),
            [b'u' | b'U', b'&', b'\'' | b'"', ..] if !is_mysql => Ok(2),
            [b'"', ..] => self.quoted_name(text),
            [b'`', ..] if is_mysql => self.quoted_name(text),

            [b'0'..=b'9', ..] | [b'.' | b'$', b'0'..=b'9', ..] => self.number(text),
            [b'$', ..] if !is_mysql => self.string(0, quoting::dollar_quoted(text)),
            // MySQL 9 has dollar quotes and MariaDB has not. One of MariaDB's modes quotes names in brackets.
            [b'$' | b'[', ..] if is_mysql => Err(Stop::Unclear),
            [b'?', ..] => self.push(Token::VALUE, 1),
            [first, ..] if is_word_byte(*first) => self.word(text),
            _ => self.symbol(text),
        }
    }

    fn push(&mut self, token: Token<'a>, length: usize) -> Result<usize, Stop> {
        let is_introducer = |last: &mut Token| last.role == Role::Name && last.text.starts_with('_');
        if self.is_mysql && token.role == Role::Value {
            self.tokens.pop_if(is_introducer);
        }
        self.tokens.push(token);
        self.is_after_string = false;
        Ok(length)
    }

    fn line(&self, text: &[u8]) -> usize {
        let is_end = |byte: &u8| *byte == b'\n' || (*byte == b'\r' && !self.is_mysql);
        text.iter().position(is_end).unwrap_or(text.len())
    }

    fn string(&mut self, prefix: usize, length: Result<usize, Stop>) -> Result<usize, Stop> {
        if !self.is_after_string {
            self.push(Token::VALUE, 0)?;
        }
        self.is_after_string = true;
        Ok(prefix + length?)
    }

    fn quoted_name(&mut self, text: &'a [u8]) -> Result<usize, Stop> {
        let length = quoting::quoted(text, Backslash::IsPlain)?;
        self.push(str::from_utf8(&text[1..length - 1]).map_or(Token::VALUE, Token::quoted), length)
    }

    /// Takes all that clings to a digit, which covers hex, exponents, underscores and MySQL's `1st_name`.
    fn number(&mut self, text: &[u8]) -> Result<usize, Stop> {
        let mut length = 1;
        loop {
            match text[length - 1..] {
                [_, b'$', ..] | [0x80..=0xff, b'`', ..] => return Err(Stop::Unclear),
                [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => length += 2,
                [_, next, ..] if is_word_byte(next) || next == b'.' => length += 1,
                _ => return self.push(Token::VALUE, length),
            }
        }
    }

    fn word(&mut self, text: &'a [u8]) -> Result<usize, Stop> {
        let length = text.iter().position(|byte| !is_word_byte(*byte)).unwrap_or(text.len());
        if length == text.len() && self.is_cut {
            return Err(Stop::Cut);
        }
        let word = str::from_utf8(&text[..length]).or(Err(Stop::Unclear))?;
        if !word.is_ascii() {
            // A backtick may be half of a character, and 0xA0 is a space in Latin-1.
            let is_unclear = |pair: &[u8]| matches!(pair, [0x80..=0xff, b'`'] | [0xa0, b'0'..=b'9' | b'$']);
            if text.windows(2).take(length).any(is_unclear) || !word.chars().all(is_name_character) {
                return Err(Stop::Unclear);
            }
        }
        let mut token = Token::word(word);
        let is_qualified = matches!(last_key(&self.tokens), "." | "@" | "@@")
            || matches!(text[length..], [b'.', next, ..] if !next.is_ascii_digit());
        if is_qualified {
            token.uses = 0;
            token.key = "";
        }
        self.push(if matches!(token.key, "TRUE" | "FALSE") { Token::VALUE } else { token }, length)
    }

    fn symbol(&mut self, text: &[u8]) -> Result<usize, Stop> {
        // The cut may have taken the rest of an operator, or of a comment's opening mark.
        let is_whole = matches!(text[0], b'(' | b')' | b',' | b';' | b']');
        if self.is_cut && !is_whole && text.iter().all(|byte| b"+-*/<>=~!@#&|:.".contains(byte)) {
            return Err(Stop::Cut);
        }
        // To MySQL, the `#` of `<#>` opens a comment.
        let is_next = |operator: &&str| {
            text.starts_with(operator.as_bytes()) && !(self.is_mysql && operator.contains('#'))
        };
        let operator = || OPERATORS.into_iter().find(is_next);
        let punctuation =
            || PUNCTUATION.bytes().position(|byte| byte == text[0]).map(|at| &PUNCTUATION[at..=at]);
        let symbol = if is_whole { None } else { operator() }.or_else(punctuation).ok_or(Stop::Unclear)?;
        self.push(Token::symbol(if symbol == "!=" { "<>" } else { symbol }), symbol.len())
    }
}
