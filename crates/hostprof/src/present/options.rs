//! Options that the reading commands share.

use hostprof_analyze::results::{Bound, Selection, Source};
use hostprof_hide::Masks;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Range {
    /// Start at a time from the start (30s, 5m), at a time from the end (-1m), or at a mark. No warm-up is then
    /// left out
    #[arg(long, value_name = "TIME|MARK", value_parser = Typed::parse, allow_hyphen_values = true)]
    from: Option<Typed>,
    /// End at a time or a mark, written as for --from
    #[arg(long, value_name = "TIME|MARK", value_parser = Typed::parse, allow_hyphen_values = true)]
    to: Option<Typed>,
    /// Take only the Nth run of a file that holds several
    #[arg(long, value_name = "N")]
    run: Option<usize>,
}

impl Range {
    pub fn selection(&self) -> Selection {
        let [from, to] = [&self.from, &self.to].map(|typed| Some(typed.as_ref()?.bound.clone()));
        Selection { from, to, run: self.run }
    }

    /// The name under which the sidecar's history holds this range. Its bounds then select no further.
    pub fn take_as_history(&mut self) -> Option<PathBuf> {
        let (from, to) = (self.from.take()?, self.to.take());
        Some(format!("{}..{}", from.text, to.map(|to| to.text).unwrap_or_default()).into())
    }
}

#[derive(clap::Args)]
pub struct Names {
    /// Mask the names of schemas, tables, columns, files, hosts and processes, to publish the result
    #[arg(long)]
    hide_names: bool,
}

impl Names {
    /// None if names are to be shown.
    pub fn masks(&self) -> Option<Masks> {
        self.hide_names.then(Masks::default)
    }

    /// Masks the sources alike, and with them the marks that `range` names.
    pub fn hide<'a>(
        &self,
        sources: impl IntoIterator<Item = &'a mut Source>,
        range: &mut Range,
    ) -> Option<Masks> {
        let mut masks = self.masks()?;
        sources.into_iter().for_each(|source| masks.hide(source));
        for typed in range.from.iter_mut().chain(&mut range.to) {
            if let Bound::Mark(name) = &mut typed.bound {
                *name = masks.given(name);
            }
        }
        Some(masks)
    }
}

#[derive(Clone)]
struct Typed {
    text: String,
    bound: Bound,
}

impl Typed {
    fn parse(text: &str) -> Result<Self, String> {
        Ok(Self { text: text.trim().into(), bound: parse_bound(text)? })
    }
}

/// A bare number is seconds, and what is no time is the name of a mark.
fn parse_bound(text: &str) -> Result<Bound, String> {
    let seconds = |text: &str| Some(hostprof_recorder::parse_seconds(text)?.as_secs_f64());
    let text = text.trim();
    if let Some(rest) = text.strip_prefix('-') {
        return seconds(rest)
            .map(Bound::SecondsBeforeEnd)
            .ok_or("give a time such as 30s or -1m, or a mark".into());
    }
    let moment = || {
        let local = || {
            text.parse::<jiff::civil::DateTime>().ok()?.to_zoned_datetime(jiff::tz::TimeZone::system()).ok()
        };
        let moment = text.parse::<jiff::Timestamp>().ok().or_else(|| Some(local()?.timestamp()))?;
        Some(Bound::UnixSeconds(moment.as_microsecond() as f64 / 1e6))
    };
    Ok(seconds(text).map(Bound::Seconds).or_else(moment).unwrap_or_else(|| Bound::Mark(text.into())))
}

/// A number below 1 with no percent sign could be a fraction, and is refused.
pub fn parse_percent(text: &str) -> Result<f64, String> {
    let digits = text.trim().strip_suffix('%');
    let value =
        digits.unwrap_or(text).trim().parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0);
    match value {
        Some(value) if digits.is_none() && value > 0.0 && value < 1.0 => {
            Err(format!("write {value}% or {}%, whichever you mean", (value * 1e6).round() / 1e4))
        }
        Some(value) => Ok(value / 100.0),
        None => Err("give a percentage such as 5%".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_are_times_or_marks() {
        let bounds = ["90", "1m30s", "1.5m", "-10s", "failover", "1970-01-01T00:01:00Z"]
            .map(|text| parse_bound(text).unwrap());
        assert_eq!(bounds[..3], [const { Bound::Seconds(90.0) }; 3]);
        assert_eq!(
            bounds[3..],
            [Bound::SecondsBeforeEnd(10.0), Bound::Mark("failover".into()), Bound::UnixSeconds(60.0)]
        );
        assert!(parse_bound("--format").is_err());
    }

    #[test]
    fn an_ambiguous_percentage_is_refused() {
        assert_eq!(["5%", "5", " 5 %", "0.5%"].map(parse_percent), [Ok(0.05), Ok(0.05), Ok(0.05), Ok(0.005)]);
        assert_eq!(parse_percent("0.05"), Err("write 0.05% or 5%, whichever you mean".into()));
        assert!(parse_percent("-5%").is_err() && parse_percent("nan").is_err());
    }
}
