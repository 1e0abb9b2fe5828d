//! Bars and sparklines.

const EIGHTHS_WIDE: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
const EIGHTHS_HIGH: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// A bar that fills `fraction` of `width` columns.
pub fn bar(fraction: f64, width: usize) -> String {
    let eighths = (fraction.clamp(0.0, 1.0) * width as f64 * 8.0).round() as usize;
    "█".repeat(eighths / 8) + EIGHTHS_WIDE[eighths % 8]
}

/// One mark for each value, on a scale from zero to `top`: `_` for zero and `·` for none.
pub fn sparkline(values: impl IntoIterator<Item = Option<f64>>, top: f64) -> String {
    let mark = |value: Option<f64>| match value {
        None => '·',
        Some(value) if value <= 0.0 => '_',
        Some(value) => EIGHTHS_HIGH[((value / top * 8.0).round() as usize).clamp(1, 8) - 1],
    };
    values.into_iter().map(mark).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_zero_and_little_look_different() {
        assert_eq!(sparkline([None, Some(0.0), Some(0.1), Some(50.0), Some(100.0)], 100.0), "·_▁▄█");
        assert_eq!([0.0, 0.55, 7.0].map(|fraction| bar(fraction, 10)), ["", "█████▌", "██████████"]);
    }
}
