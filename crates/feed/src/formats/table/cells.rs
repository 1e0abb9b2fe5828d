//! The numbers and times in a table's cells, as spreadsheets of any country write them.

use crate::scan::civil_seconds;
use crate::stamp::{DAY_S, UNIX_TIMES_S};
use jiff::Timestamp;
use jiff::civil::DateTime;

pub struct Splitter {
    pub delimiter: u8,
    reader: csv_core::Reader,
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl Splitter {
    pub fn new(delimiter: u8) -> Self {
        let reader = csv_core::ReaderBuilder::new().delimiter(delimiter).build();
        Self { delimiter, reader, text: Vec::new(), ends: Vec::new() }
    }

    /// Reuses the strings that an earlier line left in `cells`, to avoid allocating.
    pub fn split(&mut self, line: &str, cells: &mut Vec<String>) {
        self.reader.reset();
        self.text.resize(line.len() + 1, 0);
        self.ends.resize(line.len() + 2, 0);
        let (_, _, written, ended) = self.reader.read_record(line.as_bytes(), &mut self.text, &mut self.ends);
        let (.., last) = self.reader.read_record(&[], &mut self.text[written..], &mut self.ends[ended..]);
        let mut start = 0;
        cells.resize(ended + last, String::new());
        for (cell, end) in cells.iter_mut().zip(&self.ends) {
            let text = String::from_utf8_lossy(&self.text[std::mem::replace(&mut start, *end)..*end]);
            text.trim().trim_start_matches(['\'', '=']).trim_matches('"').clone_into(cell);
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum DecimalMark {
    Point,
    Comma,
}

fn is_spacing(c: char) -> bool {
    c.is_whitespace() || c == '\'' || c == '’'
}

/// Whether a cell such as `1,234` could be over a thousand as well as under.
pub fn is_ambiguous(cell: &str) -> bool {
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    without_unit(cell).0.split_once(['.', ',']).is_some_and(|(whole, rest)| {
        (1..=3).contains(&whole.len())
            && !whole.starts_with('0')
            && rest.len() == 3
            && digits(whole)
            && digits(rest)
    })
}

impl DecimalMark {
    pub fn shown_by(cell: &str, delimiter: u8) -> Option<Self> {
        let (cell, _) = without_unit(cell);
        let last = cell.rfind(['.', ','])?;
        let (mark, other) = if cell[last..].starts_with('.') {
            (Self::Point, Self::Comma)
        } else {
            (Self::Comma, Self::Point)
        };
        if is_ambiguous(cell) {
            // Where commas part the cells, no one groups thousands with points.
            return (delimiter == b',' && mark == Self::Point).then_some(mark);
        }
        [mark, other].into_iter().find(|mark| mark.read(cell).is_some())
    }

    fn read(self, cell: &str) -> Option<f64> {
        let is_in_range = |number: &f64| (0.0..1e19).contains(number);
        if let (Self::Point, Ok(plain)) = (self, cell.parse()) {
            return Some(plain).filter(is_in_range);
        }
        let (mark, grouping) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let (whole, fraction) = cell.split_once(mark).unwrap_or((cell, ""));
        let groups: Vec<_> = whole.split(|c| c == grouping || is_spacing(c)).collect();
        // The last group has three digits; in India those before it have two.
        let well_grouped = groups.len() == 1
            || groups[0].len() <= 3
                && groups[groups.len() - 1].len() == 3
                && groups[1..].iter().all(|group| matches!(group.len(), 2 | 3));
        let plain =
            if cell.contains(mark) { format!("{}.{fraction}", groups.concat()) } else { groups.concat() };
        plain.parse().ok().filter(|number| well_grouped && is_in_range(number))
    }
}

/// A cell such as `6.0 ms` as its number and its unit, which may be empty.
pub fn without_unit(cell: &str) -> (&str, &str) {
    let number = cell.trim_end_matches(|c: char| c.is_alphabetic() || c == '/' || c.is_whitespace());
    if number.ends_with(|c: char| c.is_ascii_digit()) {
        (number, cell[number.len()..].trim())
    } else {
        (cell, "")
    }
}

/// None for a cell that stands for no value.
pub fn number(cell: &str, mark: Option<DecimalMark>) -> Result<Option<f64>, String> {
    if let Ok(whole) = cell.parse::<u64>() {
        return Ok(Some(whole as f64));
    }
    if ["", "-", "na", "n/a", "#n/a", "nan", "null", "none"]
        .iter()
        .any(|blank| cell.eq_ignore_ascii_case(blank))
    {
        return Ok(None);
    }
    const REMEDY: &str =
        "save the file with commas between cells, a decimal point and no thousands separators";
    if mark.is_none() && is_ambiguous(cell) {
        return Err(format!("{cell:?} could have a decimal mark or a thousands separator; {REMEDY}"));
    }
    let number = mark.unwrap_or(DecimalMark::Point).read(cell);
    number
        .map(Some)
        .ok_or_else(|| format!("{cell:?} is not a number of zero or more, written like the others; {REMEDY}"))
}

#[derive(Clone, Copy, Default)]
pub struct Time {
    pub seconds: f64,
    pub is_elapsed: bool,
    pub is_unix: bool,
    is_time_of_day: bool,
}

impl Time {
    pub fn read(cell: &str, mark: Option<DecimalMark>, seconds_per_step: f64) -> Result<Self, String> {
        if !cell.contains(':') {
            let steps = number(cell.trim_end_matches(['s', ' ']), mark)?.ok_or("the row has no time")?;
            // A Unix time shows its unit by its size.
            let unix = [1.0, 1e3, 1e6, 1e9]
                .into_iter()
                .map(|per_s| steps / per_s)
                .find(|s| UNIX_TIMES_S.contains(s));
            if seconds_per_step == DAY_S {
                return Ok(Self { seconds: steps, ..Self::default() }.in_days());
            }
            let seconds = unix.unwrap_or(steps * seconds_per_step);
            return Ok(Self {
                seconds,
                is_elapsed: unix.is_none(),
                is_unix: unix.is_some(),
                ..Self::default()
            });
        }
        if let Ok(time) = cell.parse::<Timestamp>() {
            return Ok(Self {
                seconds: time.as_microsecond() as f64 / 1e6,
                is_unix: true,
                ..Self::default()
            });
        }
        if let Some(seconds) = cell.replace('/', "-").parse::<DateTime>().ok().and_then(civil_seconds) {
            return Ok(Self { seconds, ..Self::default() });
        }
        // Any other date may have its day or its month first. The time of day is enough.
        let seconds = time_of_day(cell).ok_or_else(|| {
            format!(
                "{cell:?} is not a time with seconds; give seconds since the start, or 2024-05-31 13:47:05"
            )
        })?;
        Ok(Self { seconds, is_time_of_day: true, ..Self::default() })
    }

    /// A spreadsheet keeps a date as days since 1900, so its rows are tiny fractions apart.
    pub fn counts_days(self, previous: Self) -> bool {
        self.is_elapsed
            && (30_000.0..80_000.0).contains(&self.seconds)
            && self.seconds - previous.seconds < 0.05
    }

    pub fn in_days(self) -> Self {
        Self { seconds: (self.seconds * DAY_S * 100.0).round() / 100.0, ..Self::default() }
    }

    /// Carries a time of day past midnight.
    pub fn follow(&mut self, previous: Self) {
        if self.is_time_of_day {
            self.seconds += ((previous.seconds - self.seconds) / DAY_S).round() * DAY_S;
        }
    }

    pub fn could_start_a_run(self, interval_s: Option<f64>) -> bool {
        self.is_elapsed && interval_s.is_some_and(|interval_s| self.seconds <= 1.5 * interval_s)
    }
}

fn time_of_day(cell: &str) -> Option<f64> {
    let clock = cell.split([' ', 'T', '\u{202f}']).find(|word| word.contains(':'))?.replace(',', ".");
    let parts: Option<Vec<f64>> =
        clock.split(':').map(|part| part.parse().ok().filter(|n| (0.0..1e4).contains(n))).collect();
    let [hours, minutes, seconds] = parts?[..] else { return None };
    let hours = match cell.to_lowercase() {
        cell if cell.ends_with("pm") => hours % 12.0 + 12.0,
        cell if cell.ends_with("am") => hours % 12.0,
        _ => hours,
    };
    Some(hours * 3600.0 + minutes * 60.0 + seconds)
}
