//! What CI systems, `ts`, journald and container runtimes put in front of each line of a log.

/// The line as the tool printed it.
pub fn strip(mut line: &str) -> &str {
    // A container's log that is shown in a CI job has several.
    for _ in 0..3 {
        let Some(rest) = time_stamp(line).or_else(|| container(line)).or_else(|| job_and_step(line)) else {
            break;
        };
        line = rest.trim_start_matches(' ');
    }
    line
}

/// The text after a start of this shape, in which 0 is any digit, `a` any letter and `?` anything.
fn past_shape<'a>(text: &'a str, shape: &str) -> Option<&'a str> {
    let fits = |(byte, wanted): (u8, u8)| match wanted {
        b'0' => byte.is_ascii_digit(),
        b'a' => byte.is_ascii_alphabetic(),
        b'?' => true,
        _ => byte == wanted,
    };
    text.bytes().zip(shape.bytes()).all(fits).then(|| text.get(shape.len()..))?
}

/// `2026-03-03T10:00:00.1234567Z`, `[10:00:00]` or `Mar 03 10:00:00`, and the stream's name if one follows.
fn time_stamp(line: &str) -> Option<&str> {
    let text = line.strip_prefix('[').unwrap_or(line);
    let shapes = ["0000-00-00?00:00:00", "00:00:00", "aaa ?0 00:00:00"];
    let rest = shapes.into_iter().find_map(|shape| past_shape(text, shape))?;
    let rest = rest.strip_prefix(['.', ',']).map_or(rest, |rest| rest.trim_start_matches(char::is_numeric));
    let zones = ["Z", "+00:00", "-00:00", "+0000", "-0000"];
    let rest = zones.into_iter().find_map(|zone| past_shape(rest, zone)).unwrap_or(rest);
    let rest = if text.len() < line.len() { rest.trim_start_matches([']', ':']) } else { rest };
    if rest.is_empty() {
        return Some(rest);
    }
    let rest = rest.strip_prefix(' ')?;
    let streams = ["00O", "00E", "stdout F", "stderr F"];
    let stream = streams.into_iter().find_map(|stream| past_shape(rest, stream));
    let journal = || match rest.splitn(3, ' ').collect::<Vec<_>>()[..] {
        [_host, program, ref text @ ..] if program.ends_with("]:") && !program.starts_with('[') => {
            Some(text.first().copied().unwrap_or(""))
        }
        _ => None,
    };
    Some(stream.or_else(journal).unwrap_or(rest))
}

/// Docker Compose's `bench-1  | ` and kubectl's `[pod/bench/main] `.
fn container(line: &str) -> Option<&str> {
    if let Some(rest) = line.strip_prefix("[pod/") {
        return Some(rest.split_once(']')?.1);
    }
    let (name, rest) = line.split_at(line.bytes().position(|byte| byte == b' ')?);
    let rest = rest.trim_start_matches(' ').strip_prefix('|')?;
    name.rsplit_once(['-', '_'])?.1.parse::<u16>().is_ok().then_some(rest)
}

/// `gh run view --log` prints the job and the step, with tabs, before the time.
fn job_and_step(line: &str) -> Option<&str> {
    let rest = line.contains('\t').then(|| line.splitn(3, '\t').nth(2))??.trim_start();
    past_shape(rest, "0000-00-00T00:00:00.0000000Z").and(time_stamp(rest))
}
