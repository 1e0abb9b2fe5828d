//! Checks that no literal of a statement reaches its shape.
//!
//! A second, plain scanner reads the text as a server would in one mode and character set, and marks each `z`
//! inside strings and comments. The shape is made without knowing the mode, and must hold no mark.

use hostprof_statements::{Dialect, MAX_SHAPE_BYTES, kind, rename, shape, tables};
use std::ops::Range;

const MARK: u8 = b'q';

#[derive(Clone, Copy, Debug)]
struct Session {
    is_mysql: bool,
    backslash_escapes: bool,
    ansi_quotes: bool,
    /// The server parses a `/*! ... */` comment or skips it, by its version.
    parses_versioned_comments: bool,
    charset: Charset,
}

#[derive(Clone, Copy, Debug)]
enum Charset {
    AsciiSafe,
    Gbk,
    Big5,
    ShiftJis,
}

/// The first byte chooses the session, and the rest is the statement.
pub fn statement(bytes: &[u8]) {
    let Some((choice, text)) = bytes.split_first() else { return };
    let [is_mysql, backslash_escapes, ansi_quotes, is_cut, parses_versioned_comments] =
        [1, 2, 4, 8, 64].map(|bit| choice & bit != 0);
    // PostgreSQL converts a statement to the server's encoding first, and all of those are safe.
    let charsets = [Charset::AsciiSafe, Charset::Gbk, Charset::Big5, Charset::ShiftJis];
    let charset = charsets[if is_mysql { usize::from(choice >> 4 & 3) } else { 0 }];
    let session = Session { is_mysql, backslash_escapes, ansi_quotes, parses_versioned_comments, charset };

    read(&String::from_utf8_lossy(text));
    read(&shape(Dialect::Redis, text, is_cut).unwrap_or_default());
    // A worker's report is not SQL, and its table's name may hold quotes.
    let is_sql = !text.starts_with(b"autovacuum: ");
    let mut text: Vec<u8> = text.iter().map(|&byte| if byte | 0x20 == MARK { b'z' } else { byte }).collect();
    for secret in session.secrets(&text) {
        text[secret].iter_mut().filter(|byte| **byte == b'z').for_each(|byte| *byte = MARK);
    }
    let Some(shape) = shape(if is_mysql { Dialect::MySql } else { Dialect::Postgres }, &text, is_cut) else {
        return;
    };
    let has_mark = shape.bytes().any(|byte| byte | 0x20 == MARK);
    assert!(!(is_sql && has_mark), "{session:?}: {} gives {shape}", text.escape_ascii());
    let is_bidirectional = |letter| matches!(letter, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    assert!(!shape.contains(char::is_control) && !shape.contains(is_bidirectional), "{shape:?}");
    assert!(shape.len() <= MAX_SHAPE_BYTES, "{shape}");
    read(&shape);
}

fn read(shape: &str) {
    kind(shape);
    tables(shape);
    assert_eq!(rename(shape, str::to_string), shape);
}

impl Session {
    /// The insides of strings and comments.
    fn secrets(self, text: &[u8]) -> Vec<Range<usize>> {
        let is_letter = |byte: &u8| byte.is_ascii_alphabetic() || *byte == b'_' || !byte.is_ascii();
        let (mut secrets, mut at, mut is_in_versioned_comment) = (Vec::new(), 0, false);
        while at < text.len() {
            let rest = &text[at..];
            let line = |ends: &[u8]| rest.iter().position(|byte| ends.contains(byte)).unwrap_or(rest.len());
            let (length, is_secret) = match (self.is_mysql, rest) {
                (_, [b'\'', ..]) => (self.quoted(rest, self.backslash_escapes), true),
                (true, [b'"', ..]) if !self.ansi_quotes => (self.quoted(rest, self.backslash_escapes), true),
                (_, [b'"', ..]) | (true, [b'`', ..]) => (self.quoted(rest, false), false),
                (false, [b'e' | b'E', b'\'', ..]) => (1 + self.quoted(&rest[1..], true), true),
                (true, [b'#', ..] | [b'-', b'-', ..=b' ' | 0x7f, ..]) => (line(b"\n"), true),
                (false, [b'-', b'-', ..]) => (line(b"\r\n"), true),
                (true, [b'/', b'*', b'!', ..]) if self.parses_versioned_comments => {
                    is_in_versioned_comment = true;
                    (3, false)
                }
                (true, [b'*', b'/', ..]) if is_in_versioned_comment => {
                    is_in_versioned_comment = false;
                    (2, false)
                }
                (_, [b'/', b'*', ..]) => (self.comment(rest), true),
                (false, [b'$', after @ ..]) if !after.first().is_some_and(u8::is_ascii_digit) => {
                    let tag =
                        after.iter().take_while(|byte| is_letter(byte) || byte.is_ascii_digit()).count();
                    let Some(mark @ [.., b'$']) = rest.get(..tag + 2) else { break };
                    let body = &rest[mark.len()..];
                    let length =
                        body.windows(mark.len()).position(|window| window == mark).unwrap_or(body.len());
                    secrets.push(at + mark.len()..at + mark.len() + length);
                    (length + 2 * mark.len(), false)
                }
                (_, [first, ..]) if is_letter(first) => {
                    let mut length = 0;
                    while rest
                        .get(length)
                        .is_some_and(|byte| is_letter(byte) || matches!(byte, b'0'..=b'9' | b'$'))
                    {
                        length += self.character(&rest[length..]);
                    }
                    (length, false)
                }
                _ => (1, false),
            };
            secrets.extend(is_secret.then(|| at..text.len().min(at + length)));
            at += length;
        }
        secrets
    }

    fn character(self, text: &[u8]) -> usize {
        match (self.charset, text) {
            (Charset::Gbk, [0x81..=0xfe, 0x40..=0x7e | 0x80..=0xfe, ..])
            | (Charset::Big5, [0xa1..=0xf9, 0x40..=0x7e | 0xa1..=0xfe, ..])
            | (Charset::ShiftJis, [0x81..=0x9f | 0xe0..=0xfc, 0x40..=0x7e | 0x80..=0xfc, ..]) => 2,
            _ => 1,
        }
    }

    fn quoted(self, text: &[u8], backslash_escapes: bool) -> usize {
        let mut at = 1;
        while at < text.len() {
            at += match text[at..] {
                [b'\\', ..] if backslash_escapes => 2,
                [first, second, ..] if first == text[0] && second == first => 2,
                [first, ..] if first == text[0] => return at + 1,
                _ => self.character(&text[at..]),
            };
        }
        text.len()
    }

    fn comment(self, text: &[u8]) -> usize {
        let (mut at, mut depth) = (2, 1);
        while at < text.len() && depth > 0 {
            match text[at..] {
                [b'*', b'/', ..] => (at, depth) = (at + 2, depth - 1),
                [b'/', b'*', ..] if !self.is_mysql => (at, depth) = (at + 2, depth + 1),
                _ => at += 1,
            }
        }
        at
    }
}
