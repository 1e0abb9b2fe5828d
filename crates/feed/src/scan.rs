//! Numbers and times picked out of a line by the words around them.

use jiff::civil::DateTime;
use jiff::tz::Offset;

/// The number at the start of `text`, after any blanks, and the rest. Never negative or `nan`.
pub fn leading(text: &str) -> Option<(f64, &str)> {
    let text = text.trim_ascii_start();
    let end = text.bytes().position(|byte| !byte.is_ascii_digit() && byte != b'.').unwrap_or(text.len());
    Some((text[..end].parse().ok().filter(|number| *number < 1e18)?, &text[end..]))
}

/// As `leading`, for the output of a JVM, whose locale may make the point a comma.
pub fn leading_localized(text: &str) -> Option<f64> {
    let (whole, rest) = leading(text)?;
    let fraction = rest
        .strip_prefix(',')
        .map_or("", |rest| &rest[..rest.bytes().take(15).take_while(u8::is_ascii_digit).count()]);
    Some(whole + format!("0.{fraction}").parse::<f64>().ok()?)
}

/// The text after the first `marker`.
pub fn past<'a>(line: &'a str, marker: &str) -> Option<&'a str> {
    // `contains` is several times faster than `find`, and most lines lack most markers.
    line.contains(marker).then(|| line.split_once(marker))?.map(|(_, rest)| rest)
}

pub fn after(line: &str, marker: &str) -> Option<f64> {
    leading(past(line, marker)?).map(|(number, _)| number)
}

/// The number that stands just before the first `marker`.
pub fn before(line: &str, marker: &str) -> Option<f64> {
    let text = line[..line.len() - past(line, marker)?.len() - marker.len()].trim_ascii_end();
    let start =
        text.bytes().rposition(|byte| !byte.is_ascii_digit() && byte != b'.').map_or(0, |last| last + 1);
    leading(&text[start..]).map(|(number, _)| number)
}

/// The last part of a path, if it looks like the name of a script or a test and not like data.
pub fn plain_name(path: &str) -> Option<&str> {
    let name = path.trim_ascii().rsplit(['/', '\\']).next()?;
    let is_plain = |c: char| c.is_alphanumeric() || "_-.+".contains(c);
    Some(name).filter(|name| (1..=64).contains(&name.len()) && name.chars().all(is_plain))
}

/// Reads a line from left to right.
pub struct Cursor<'a>(pub &'a str);

impl Cursor<'_> {
    /// Moves past `word` if it comes next. Blanks and commas between words do not count.
    pub fn skip(&mut self, word: &str) -> bool {
        let rest = self.0.trim_start_matches([' ', ',', '\t']).strip_prefix(word);
        self.0 = rest.unwrap_or(self.0);
        rest.is_some()
    }

    pub fn number(&mut self) -> Option<f64> {
        let number;
        (number, self.0) = leading(self.0)?;
        Some(number)
    }

    /// The number after `word`, if that comes next.
    pub fn field(&mut self, word: &str) -> Option<f64> {
        self.skip(word).then(|| self.number())?
    }
}

/// Seconds on a clock of unknown zone, good for differences only.
pub fn civil_seconds(time: DateTime) -> Option<f64> {
    Offset::UTC.to_timestamp(time).ok().map(|time| time.as_microsecond() as f64 / 1e6)
}

/// The first stamp like `2024-05-01 13:47:46,463` in a line. YCSB puts a colon before the milliseconds.
pub fn log_stamp(line: &str) -> Option<f64> {
    line.match_indices('-').find_map(|(dash, _)| {
        let stamp = line.get(dash.checked_sub(4)?..dash + 19)?;
        let milliseconds: u16 = stamp.get(20..)?.parse().ok()?;
        Some(civil_seconds(stamp.get(..19)?.parse().ok()?)? + f64::from(milliseconds) / 1e3)
    })
}

pub fn microseconds(seconds: f64) -> i64 {
    // Bounded, so that sums of times cannot overflow.
    (seconds.clamp(-1e11, 1e11) * 1e6).round() as i64
}
