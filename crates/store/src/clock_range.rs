//! Ranges of wall-clock time as people write them: `03:12`, `03:10..03:20`, `15m-ago..now`.

use jiff::civil::{Date, DateTime, Time};
use jiff::{SignedDuration, Timestamp, ToSpan, ZonedDateTime};
use std::ops::Range;

/// How much is shown on each side of a single moment.
const MARGIN: SignedDuration = SignedDuration::from_mins(5);

/// None if the text is no such range. A time of day is the latest one that has passed.
pub fn parse(text: &str, now: &ZonedDateTime) -> Option<Range<Timestamp>> {
    let Some((from, to)) = text.split_once("..") else {
        if let Some(day) = day(text, now) {
            return Some(day.timestamp()..day.tomorrow().ok()?.timestamp());
        }
        let moment = start(text, now)?.timestamp();
        return Some(moment.checked_sub(MARGIN).ok()?..moment.checked_add(MARGIN).ok()?);
    };
    let from = start(from.trim(), now)?;
    let to = match to.trim() {
        "" | "now" => now.clone(),
        to => match (time_of_day(to), to.strip_prefix('+')) {
            (Some(time), _) => {
                let to = from.with().time(time).build().ok()?;
                if to > from { to } else { to.tomorrow().ok()? }
            }
            (_, Some(length)) => from.checked_add(humantime::parse_duration(length).ok()?).ok()?,
            _ => start(to, now)?,
        },
    };
    Some(from.timestamp()..to.timestamp())
}

fn start(text: &str, now: &ZonedDateTime) -> Option<ZonedDateTime> {
    let zone = now.time_zone().clone();
    if let Some(time) = time_of_day(text) {
        let today = now.with().time(time).build().ok()?;
        return if today <= *now { Some(today) } else { today.checked_sub(1.day()).ok() };
    }
    if let Some(ago) = text.strip_suffix("-ago") {
        return now.checked_sub(humantime::parse_duration(ago).ok()?).ok();
    }
    let local =
        || text.parse::<DateTime>().ok().filter(|_| text.contains('-'))?.to_zoned_datetime(zone.clone()).ok();
    text.parse::<Timestamp>().map(|moment| moment.to_zoned_datetime(zone.clone())).ok().or_else(local)
}

fn day(text: &str, now: &ZonedDateTime) -> Option<ZonedDateTime> {
    Date::strptime("%Y-%m-%d", text).ok()?.to_zoned_datetime(now.time_zone().clone()).ok()
}

fn time_of_day(text: &str) -> Option<Time> {
    ["%H:%M", "%H:%M:%S%.f"].iter().find_map(|format| Time::strptime(format, text).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_in_local_time_and_in_the_past() {
        let now: ZonedDateTime = "2026-03-10T09:00+02:00[+02:00]".parse().unwrap();
        let shown = |text| {
            parse(text, &now).map(|range| {
                [range.start, range.end].map(|moment| moment.strftime("%d %H:%M:%S").to_string()).join(" to ")
            })
        };
        for (text, utc) in [
            ("3:12", "10 01:07:00 to 10 01:17:00"),
            ("03:10..03:20:30", "10 01:10:00 to 10 01:20:30"),
            ("23:50..00:10", "09 21:50:00 to 09 22:10:00"),
            ("08:50..09:10", "10 06:50:00 to 10 07:10:00"),
            ("2026-03-01 03:10..+1h", "01 01:10:00 to 01 02:10:00"),
            ("2026-03-01T03:10Z..2026-03-02", "01 03:10:00 to 01 22:00:00"),
            ("2026-03-02", "01 22:00:00 to 02 22:00:00"),
            ("15m-ago..now", "10 06:45:00 to 10 07:00:00"),
        ] {
            assert_eq!(shown(text).as_deref(), Some(utc), "{text}");
        }
        assert!(["before.json", "20260301", "25:00", "..", "12"].iter().all(|text| shown(text).is_none()));
    }
}
