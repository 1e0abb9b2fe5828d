//! The time of day at the start of a line, as sysstat, `date`, `ts` and CI systems print it in any locale.
//! Only an ISO date is read, since 01/02/03 can mean three days.

use jiff::civil::Date;
use std::ops::Range;

pub const DAY_S: f64 = 86_400.0;
/// A number of seconds in this range is taken for a Unix time.
pub const UNIX_TIMES_S: Range<f64> = 1e9..1e10;
/// A time stands among the first words of a line, after at most a weekday, a month and a day.
const MOST_WORDS_BEFORE: usize = 4;
const MORNING: [&str; 6] = ["AM", "am", "a.m.", "午前", "上午", "오전"];
const AFTERNOON: [&str; 6] = ["PM", "pm", "p.m.", "午後", "下午", "오후"];
/// Headings of sar that look like the names of time zones.
const NO_ZONES: [&str; 9] = ["CPU", "DEV", "IFACE", "INTR", "TTY", "BUS", "FAN", "TEMP", "NODE"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
    /// A Unix time, or else the seconds since midnight in an unknown zone.
    pub seconds: f64,
    pub is_unix: bool,
}

impl Stamp {
    pub fn of(line: &str) -> Option<Self> {
        split(&Vec::from_iter(with_colons(line).split_whitespace().take(MOST_WORDS_BEFORE + 4))).0
    }
}

/// Writes the times of Chinese, Japanese and Korean as others do.
pub fn with_colons(line: &str) -> std::borrow::Cow<'_, str> {
    if line.is_ascii() {
        return line.into();
    }
    let joined = line.replace("시 ", ":").replace("분 ", ":");
    joined.replace(['時', '时', '分'], ":").replace(['秒', '초'], "").into()
}

/// The stamp that the words start with, and the words after it.
pub fn split<'a, 'b>(words: &'a [&'b str]) -> (Option<Stamp>, &'a [&'b str]) {
    let unix_s =
        words.first().and_then(|word| word.parse().ok()).filter(|seconds| UNIX_TIMES_S.contains(seconds));
    if let Some(seconds) = unix_s {
        return (Some(Stamp { seconds, is_unix: true }), &words[1..]);
    }
    // Finnish puts points in a time, and German in a date.
    let find = |separator| {
        let mut early = words.iter().take(MOST_WORDS_BEFORE + 1).enumerate();
        early.find_map(|(at, word)| Some((at, time_of_day(word, separator)?)))
    };
    let Some((at, (mut seconds, suffix))) = find(':').or_else(|| find('.')) else { return (None, words) };
    let mut rest = &words[at + 1..];
    let near = || words[..at].last().into_iter().chain(rest.first()).copied().chain([suffix]);
    if near().any(|word| MORNING.contains(&word)) {
        seconds %= DAY_S / 2.0;
    } else if near().any(|word| AFTERNOON.contains(&word)) {
        seconds = seconds % (DAY_S / 2.0) + DAY_S / 2.0;
    }
    rest.split_off_first_if(|word| MORNING.contains(&word) || AFTERNOON.contains(&word));
    let is_zone = |word: &str| {
        (3..=5).contains(&word.len())
            && word.bytes().all(|it| it.is_ascii_uppercase())
            && !NO_ZONES.contains(&word)
    };
    let zone = rest.split_off_first_if(|word| is_zone(word) || offset_s(word).is_some());
    rest.split_off_first_if(|word| zone.is_some() && word.len() == 4 && word.starts_with("20"));
    let date =
        words[..=at].iter().find_map(|word| word.trim_start_matches('[').get(..10)?.parse::<Date>().ok());
    let unix_s = date
        .zip(offset_s(zone.unwrap_or(suffix)))
        .and_then(|(date, offset_s)| Some(crate::scan::civil_seconds(date.into())? + seconds - offset_s));
    (Some(Stamp { seconds: unix_s.unwrap_or(seconds), is_unix: unix_s.is_some() }), rest)
}

trait Words<'b> {
    fn split_off_first_if(&mut self, test: impl Fn(&str) -> bool) -> Option<&'b str>;
}

impl<'b> Words<'b> for &[&'b str] {
    fn split_off_first_if(&mut self, test: impl Fn(&str) -> bool) -> Option<&'b str> {
        self.first().filter(|word| test(word))?;
        self.split_off_first().copied()
    }
}

/// The seconds of a word such as `10:00:01` or `2026-03-03T10:00:01.25+0100`, and what follows them.
fn time_of_day(word: &str, separator: char) -> Option<(f64, &str)> {
    let word = word.trim_matches(['[', ']']);
    let (time, rest) = word.split_once('T').map_or(word, |(_, time)| time).split_at_checked(8)?;
    let mut parts = time.split(separator).map(|part| part.parse::<u8>().ok().filter(|_| part.len() == 2));
    let [hour, minute, second] = [parts.next()??, parts.next()??, parts.next()??].map(f64::from);
    // YCSB puts a colon before the milliseconds.
    let (fraction, suffix) = rest
        .strip_prefix(['.', ',', ':'])
        .map_or(("", rest), |rest| rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count()));
    let seconds = hour * 3600.0 + minute * 60.0 + second + format!("0.{fraction}").parse::<f64>().ok()?;
    (hour < 24.0 && minute < 60.0 && second <= 60.0 && !suffix.starts_with(char::is_numeric))
        .then_some((seconds, suffix))
}

fn offset_s(zone: &str) -> Option<f64> {
    if ["Z", "UTC", "GMT"].contains(&zone) {
        return Some(0.0);
    }
    let digits = zone.strip_prefix(['+', '-'])?.replace(':', "");
    let number = digits.parse::<u16>().ok().filter(|_| digits.len() == 4)?;
    let seconds = f64::from(number / 100) * 3600.0 + f64::from(number % 100) * 60.0;
    Some(if zone.starts_with('-') { -seconds } else { seconds })
}
