//! Where strings, quoted names and comments end, in every mode and character set at once.
//!
//! Each function takes the text from the opening mark on, and gives the length up to the closing one.

/// Why the rest of a text is dropped.
#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    /// The text ran out.
    Cut,
    /// It can be read in two ways, or in none.
    Unclear,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Backslash {
    Escapes,
    /// It depends on `sql_mode` or `standard_conforming_strings`.
    MayEscape,
    IsPlain,
}

/// Text between two of the same quote, in which a doubled quote stands for one.
pub fn quoted(text: &[u8], backslash: Backslash) -> Result<usize, Stop> {
    let quote = text[0];
    let mut at = 1;
    loop {
        at += text[at..].iter().position(|byte| *byte == quote).ok_or(Stop::Cut)?;
        if quote == b'`' && may_be_trail_byte(text, at) {
            return Err(Stop::Unclear);
        }
        let backslashes = text[..at].iter().rev().take_while(|byte| **byte == b'\\').count();
        if backslashes > 0 && backslash != Backslash::IsPlain {
            let is_escaped = backslashes % 2 == 1;
            // The first backslash may be the second half of a character.
            if !text[at - backslashes - 1].is_ascii() || (is_escaped && backslash == Backslash::MayEscape) {
                return Err(Stop::Unclear);
            }
            if is_escaped {
                at += 1;
                continue;
            }
        }
        if text.get(at + 1) != Some(&quote) {
            return Ok(at + 1);
        }
        at += 2;
    }
}

/// Whether GBK, GB18030, Big5 or Shift JIS reads the ASCII byte at `at` as the end of a character.
fn may_be_trail_byte(text: &[u8], at: usize) -> bool {
    let pairs: [fn(u8, u8) -> bool; 3] = [
        |lead, trail| matches!((lead, trail), (0x81..=0xfe, 0x40..=0x7e | 0x80..=0xfe)),
        |lead, trail| matches!((lead, trail), (0xa1..=0xf9, 0x40..=0x7e | 0xa1..=0xfe)),
        |lead, trail| matches!((lead, trail), (0x81..=0x9f | 0xe0..=0xfc, 0x40..=0x7e | 0x80..=0xfc)),
    ];
    // In all of them, a character starts after any ASCII byte.
    let start = text[..at].iter().rposition(u8::is_ascii).map_or(0, |ascii| ascii + 1);
    pairs.iter().any(|is_pair| {
        let mut next = start;
        while next < at {
            next += 1 + usize::from(is_pair(text[next], text[next + 1]));
        }
        next > at
    })
}

/// PostgreSQL's `$tag$ ... $tag$`.
pub fn dollar_quoted(text: &[u8]) -> Result<usize, Stop> {
    let is_in_tag = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    let tag_end = 1 + text[1..].iter().position(|byte| !is_in_tag(byte)).ok_or(Stop::Cut)?;
    if text[tag_end] != b'$' {
        return Err(Stop::Unclear);
    }
    let (mark, body) = text.split_at(tag_end + 1);
    Ok(find(body, mark).ok_or(Stop::Cut)? + 2 * mark.len())
}

/// PostgreSQL's `/* ... */`, which nests.
pub fn nested_comment(text: &[u8]) -> Result<usize, Stop> {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 {
        match text.get(at..at + 2).ok_or(Stop::Cut)? {
            b"/*" => (at, depth) = (at + 2, depth + 1),
            b"*/" => (at, depth) = (at + 2, depth - 1),
            _ => at += 1,
        }
    }
    Ok(at)
}

/// MySQL's `/* ... */`. The server may parse a hint or a versioned comment, or skip it. A string or a comment
/// inside would then hide the closing mark from one of the two readings.
pub fn mysql_comment(text: &[u8]) -> Result<usize, Stop> {
    let end = 2 + find(&text[2..], b"*/").ok_or(Stop::Cut)?;
    if find(&text[2..=end], b"/*").is_some() {
        return Err(Stop::Unclear);
    }
    if let [b'!' | b'+', ..] | [b'M', b'!', ..] = text[2..] {
        let mut at = 2;
        while at < end {
            at += match text[at..end] {
                [b'`', ..] if !text[at - 1].is_ascii() => return Err(Stop::Unclear),
                [b'`', ..] => quoted(&text[at..end], Backslash::IsPlain).or(Err(Stop::Unclear))?,
                [b'\'' | b'"', ..] => quoted(&text[at..end], Backslash::MayEscape).or(Err(Stop::Unclear))?,
                [b'#' | b'$' | b'[', ..] | [b'-', b'-', ..] => return Err(Stop::Unclear),
                _ => 1,
            };
        }
    }
    Ok(end + 2)
}

fn find(text: &[u8], mark: &[u8]) -> Option<usize> {
    text.windows(mark.len()).position(|window| window[0] == mark[0] && window == mark)
}
