//! Numbers as people read them: three significant digits, and a unit.

use hostprof_analyze::budget::Measure;
use hostprof_analyze::results::Scale;

/// `24,600`, `12.3`, `0.041`, `1.25 M`. Negative numbers start with a minus sign, not a hyphen.
pub fn number(value: f64) -> String {
    let size = value.abs();
    let digits = match size {
        0.0 => return "0".into(),
        _ if !size.is_finite() => "∞".into(),
        1e15.. => format!("{size:.2e}"),
        999.5e6.. => format!("{} G", significant(size / 1e9)),
        9_999_999.5.. => format!("{} M", significant(size / 1e6)),
        999.5.. => grouped(size.round() as u64),
        0.000_01.. => significant(size),
        _ => format!("{size:.1e}"),
    };
    if value < 0.0 { format!("−{digits}") } else { digits }
}

/// A count of things: `7`, `12,345`.
pub fn grouped(count: u64) -> String {
    let digits = count.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// `1 dip`, `3 dips`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count as u64), if count == 1 { "" } else { "s" })
}

/// `352 µs`, `1.20 ms`, `95.0 s`.
pub fn duration(seconds: f64) -> String {
    let (scale, unit) = match seconds.abs() {
        0.0 | 0.9995.. => (1.0, "s"),
        0.000_999_5.. => (1e3, "ms"),
        0.000_000_999_5.. => (1e6, "µs"),
        _ => (1e9, "ns"),
    };
    format!("{} {unit}", number(seconds * scale))
}

/// A place or a length on a run's time axis: `0.25 s`, `42 s`, `12m05s`, `3h20m00s`.
pub fn clock(seconds: f64) -> String {
    clock_among(seconds, seconds)
}

/// One of several places that stand together, which all count in minutes if the latest does.
pub fn clock_among(seconds: f64, latest_s: f64) -> String {
    let whole = seconds.round() as u64;
    match seconds {
        3599.5.. => format!("{}h{:02}m{:02}s", whole / 3600, whole / 60 % 60, whole % 60),
        _ if latest_s >= 599.5 => format!("{}m{:02}s", whole / 60, whole % 60),
        1.0.. => format!("{} s", (seconds * 10.0).round() / 10.0),
        _ => format!("{} s", (seconds * 100.0).round() / 100.0 + 0.0),
    }
}

/// A quantity of a measure, with its unit.
pub fn amount(measure: Measure, value: f64) -> String {
    match measure {
        Measure::BusyThreads => format!("{} threads", number(value)),
        Measure::TimePerUnit | Measure::Latency | Measure::Elapsed => duration(value),
    }
}

/// `512 B`, `1.50 MiB`.
pub fn bytes(count: f64) -> String {
    const UNITS: [&str; 6] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
    let power = ((count.abs().max(1.0).log2() / 10.0) as usize).min(UNITS.len() - 1);
    format!("{} {}", number(count / 1024f64.powi(power as i32)), UNITS[power])
}

/// A fraction: `89%`, `2.4%`, `<0.1%`.
pub fn percent(fraction: f64) -> String {
    let sign = if fraction < 0.0 { "−" } else { "" };
    match fraction.abs() * 100.0 {
        0.0 => "0%".into(),
        ..0.05 => if fraction < 0.0 { "−0.0%" } else { "<0.1%" }.into(),
        size @ (..9.95 | 99.5..99.95) => format!("{sign}{size:.1}%"),
        size @ ..999.5 => format!("{sign}{size:.0}%"),
        size => format!("{sign}{}%", number(size)),
    }
}

/// `after / before - 1`: `+12%`, `−0.4%`.
pub fn change(fraction: f64) -> String {
    if fraction.abs() < 0.0005 { "0.0%".into() } else { signed(fraction, percent) }
}

/// Puts a plus sign before what `format` makes of a positive value.
pub fn signed(value: f64, format: impl Fn(f64) -> String) -> String {
    format!("{}{}", if value > 0.0 { "+" } else { "" }, format(value))
}

/// One of a feed's unit: `transaction`, `query`.
pub fn singular(unit: &str) -> String {
    match unit.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None => unit.strip_suffix('s').unwrap_or(unit).into(),
    }
}

/// One of a feed's unit, for a column's heading: `tx`, `query`, `op`.
pub fn short_unit(unit: &str) -> String {
    match unit {
        "transactions" => "tx".into(),
        "operations" => "op".into(),
        "requests" => "req".into(),
        _ => singular(unit),
    }
}

/// A feed's unit each second: `tps`, `qps`, `ops/s`.
pub fn rate_unit(unit: &str) -> String {
    match unit {
        "transactions" => "tps".into(),
        "queries" => "qps".into(),
        "operations" => "ops/s".into(),
        _ => format!("{unit}/s"),
    }
}

/// What follows a time on a scale, such as `/tx`.
pub fn scale_suffix(scale: Scale, unit: &str) -> String {
    match scale {
        Scale::PerOp => format!("/{}", short_unit(unit)),
        Scale::PerRun => String::new(),
        Scale::PerSecond => "/s".into(),
    }
}

/// `1.20 → 3.40`, or one number for a single run.
pub fn then_and_now(sides: &[f64]) -> String {
    Vec::from_iter(sides.iter().copied().map(number)).join(" → ")
}

fn significant(size: f64) -> String {
    match size {
        99.95.. => format!("{size:.0}"),
        9.995.. => format!("{size:.1}"),
        0.0995.. => format!("{size:.2}"),
        _ => format!("{size:.*}", (1.0 - (size * 1.005).log10().floor()) as usize),
    }
}

/// Cuts text from outside that could be of any length.
pub fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_carries_into_the_next_unit() {
        let numbers = [0.0, 0.0412, 0.41, 9.996, 999.6, 24_600.4, -1.5, 12_500_000.0];
        assert_eq!(numbers.map(number), ["0", "0.041", "0.41", "10.0", "1,000", "24,600", "−1.50", "12.5 M"]);
        assert_eq!([352e-6, 999.7e-6, 2.0, 4e-8].map(duration), ["352 µs", "1.00 ms", "2.00 s", "40.0 ns"]);
        assert_eq!([0.25, 42.0, 725.0, 12_000.0].map(clock), ["0.25 s", "42 s", "12m05s", "3h20m00s"]);
        assert_eq!([512.0, 1_572_864.0].map(bytes), ["512 B", "1.50 MiB"]);
    }

    #[test]
    fn nearly_all_and_nearly_none_are_not_rounded_away() {
        assert_eq!(
            [0.0, 0.0001, 0.024, 0.89, 0.997, 1.0].map(percent),
            ["0%", "<0.1%", "2.4%", "89%", "99.7%", "100%"]
        );
        assert_eq!([-0.71, 0.0001, 24.0].map(change), ["−71%", "0.0%", "+2,400%"]);
    }
}
