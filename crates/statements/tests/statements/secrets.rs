//! Writes literals as a client would in one mode and character set. Each secret holds a `z` or a `7`.

use fastrand::Rng;
use hostprof_statements::Dialect;

/// Each character set, with characters that end in the byte of a backslash or a backtick, or look like half of one.
const CHARSETS: [(&str, &[&[u8]]); 6] = [
    ("utf8mb4", &["é".as_bytes(), "名".as_bytes()]),
    ("latin1", &[b"\xbf", b"\xe9", b"\x95"]),
    ("sjis", &[b"\x95\x5c", b"\x83\x60", b"\xb1"]),
    ("gbk", &[b"\xbf\x5c", b"\xbf\x60", b"\xb0\xa1"]),
    ("big5", &[b"\xa5\x5c", b"\xa5\x60", b"\xa4\xa4"]),
    ("gb18030", &[b"\xbf\x5c", b"\xbf\x60", b"\x81\x30\x81\x30"]),
];
const PIECES: [&str; 19] = [
    " z ", " z ", "z", "'", "'", "\"", "`", "\\", "\\", "*/", "/* ", "-- ", "#", "\n", "$$", "$a$", ";",
    ", z", ") z",
];

#[derive(Clone, Copy, Debug)]
pub struct Session {
    pub dialect: Dialect,
    pub backslash_escapes: bool,
    pub ansi_quotes: bool,
    pub charset: &'static str,
    characters: &'static [&'static [u8]],
}

pub fn has_secret(shape: &str) -> bool {
    shape.contains(['z', 'Z', '7'])
}

pub fn sessions(dialect: Dialect) -> Vec<Session> {
    let mut sessions = Vec::new();
    for (charset, characters) in CHARSETS {
        for [backslash_escapes, ansi_quotes] in [[true, true], [false, true], [true, false], [false, false]] {
            if dialect == Dialect::MySql || (ansi_quotes && matches!(charset, "utf8mb4" | "latin1")) {
                sessions.push(Session { dialect, backslash_escapes, ansi_quotes, charset, characters });
            }
        }
    }
    sessions
}

impl Session {
    fn content(self, random: &mut Rng) -> Vec<&'static [u8]> {
        let piece = |random: &mut Rng| match random.u8(..5) {
            0 => *random.choice(self.characters).unwrap(),
            _ => random.choice(PIECES).unwrap().as_bytes(),
        };
        let mut content: Vec<_> = (0..random.usize(1..6)).map(|_| piece(random)).collect();
        // A quote straight after such a character is the hardest case.
        if random.u8(..8) == 0 {
            content.extend([self.characters[0], b"'", b" z "]);
        }
        content
    }

    /// A string as it is written, and its value.
    pub fn string(self, random: &mut Rng) -> (Vec<u8>, Vec<u8>) {
        let content = self.content(random);
        let value = content.concat();
        let (prefix, quote, escapes) = match (self.dialect, random.u8(..4)) {
            (Dialect::Postgres, 0) => {
                return ([b"$zb$", &value[..], b" $zb$"].concat(), [&value[..], b" "].concat());
            }
            (Dialect::Postgres, 1) => ("E", b'\'', true),
            (Dialect::MySql, 0) if !self.ansi_quotes => ("", b'"', self.backslash_escapes),
            (Dialect::MySql, 1) => ("_binary ", b'\'', self.backslash_escapes),
            _ => ("", b'\'', self.backslash_escapes),
        };
        let mut text = [prefix.as_bytes(), &[quote]].concat();
        for piece in content {
            if piece == [quote] {
                text.push(if escapes && random.bool() { b'\\' } else { quote });
            } else if piece == b"\\" && escapes {
                text.push(b'\\');
            }
            text.extend(piece);
        }
        text.push(quote);
        (text, value)
    }

    pub fn literal(self, random: &mut Rng) -> Vec<u8> {
        let others = ["7", "-7.7e+7", ".7", "7_7", "0x7f", "x'7f'", "b'7'", "N'z'", "n'z' 'z'", "7z", "7e7z"];
        if random.u8(..4) == 0 { random.choice(others).unwrap().into() } else { self.string(random).0 }
    }

    pub fn comment(self, random: &mut Rng) -> Vec<u8> {
        let mut content = self.content(random);
        content.retain(|piece| {
            !matches!(*piece, b"*/" | b"\n") && (*piece != b"/* " || self.dialect == Dialect::MySql)
        });
        let content = content.concat();
        match (self.dialect, random.u8(..4)) {
            (_, 0) => [b"-- ", &content[..], b"\n"].concat(),
            (Dialect::MySql, 1) => [b"#", &content[..], b"\n"].concat(),
            (Dialect::MySql, 2) => [b"/*! z(", &self.string(random).0[..], b"), */"].concat(),
            (Dialect::Postgres, 1) => [b"/* z /* ", &content[..], b" */ z */"].concat(),
            _ => [b"/* ", &content[..], b" */"].concat(),
        }
    }

    /// A quoted name, which is no secret but may hold a quote or a comment's opening mark.
    pub fn name(self, random: &mut Rng) -> Vec<u8> {
        let quote: &[u8] =
            if self.dialect == Dialect::MySql && !(self.ansi_quotes && random.bool()) { b"`" } else { b"\"" };
        let content = self.content(random).into_iter().filter(|piece| !piece.contains(&b'z'));
        let content: Vec<u8> =
            content.flat_map(|piece| piece.repeat(1 + usize::from(piece == quote))).collect();
        [quote, b"a", &content, quote].concat()
    }

    /// Fills in `%v` with a literal, `%s` with a string, `%c` with a comment and `%n` with a name.
    pub fn fill(self, template: &str, random: &mut Rng) -> Vec<u8> {
        let mut parts = template.split('%');
        let mut text = Vec::from(parts.next().unwrap());
        for part in parts {
            text.extend(match &part[..1] {
                "v" => self.literal(random),
                "s" => self.string(random).0,
                "c" => self.comment(random),
                _ => self.name(random),
            });
            text.extend(&part.as_bytes()[1..]);
        }
        text
    }
}

#[test]
fn an_operator_of_postgresql_hides_no_comment_of_mysql() {
    let shape = hostprof_statements::shape(Dialect::MySql, b"select a <#> hunter\n b from t", false);
    assert_eq!(shape.unwrap(), "SELECT a < b FROM t");
}
