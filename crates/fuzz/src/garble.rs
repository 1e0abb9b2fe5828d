//! Damage that leaves a recording valid JSON, and so gets past the parser.

use fastrand::Rng;

const ODD_NUMBERS: [&str; 12] = [
    "0",
    "1",
    "2",
    "-1",
    "1e308",
    "-1e308",
    "1e-320",
    "4294967296",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "999999999999999",
];

pub fn garbled(text: &str, random: &mut Rng) -> String {
    let mut lines: Vec<String> = text.lines().map(Into::into).collect();
    let is_data = |line: &String| {
        ["tick", "window", "feed", "format", "mark"]
            .iter()
            .any(|kind| line.starts_with(&format!("{{\"{kind}")))
    };
    for _ in 0..random.usize(1..4) {
        let data: Vec<usize> = (0..lines.len()).filter(|at| is_data(&lines[*at])).collect();
        let at = if random.u8(..4) > 0 { random.choice(data) } else { random.choice(0..lines.len()) };
        let Some(at) = at else { break };
        let line = lines[at].clone();
        let starts_number =
            |at: &usize| b":,[".contains(&line.as_bytes()[at - 1]) && line.as_bytes()[*at].is_ascii_digit();
        let numbers: Vec<usize> = (1..line.len()).filter(starts_number).collect();
        match (random.u8(..10), random.choice(numbers)) {
            (0, _) => drop(lines.remove(at)),
            (1, _) => lines.insert(at, line),
            (_, Some(start)) => {
                let length = line[start..].find([',', ']', '}']).unwrap_or(0);
                lines[at].replace_range(start..start + length, random.choice(ODD_NUMBERS).unwrap());
            }
            (_, None) => {}
        }
    }
    lines.join("\n")
}
