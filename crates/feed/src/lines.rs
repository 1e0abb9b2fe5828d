//! Bytes in any chunks as lines, ended by LF or, as progress displays do, by CR.

/// No report is longer. A longer line is passed over, so that memory stays flat.
const LONGEST_LINE: usize = 16 * 1024;

#[derive(Default)]
pub struct Lines {
    unfinished: Vec<u8>,
    too_long: bool,
    after_cr: bool,
    count: u64,
    /// Whether a line has been passed over for its length.
    pub has_skipped: bool,
}

impl Lines {
    /// Calls `take` with the number and the trimmed text of each line that is not blank.
    pub fn push(&mut self, mut bytes: &[u8], mut take: impl FnMut(u64, &str)) {
        while let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) {
            let completes_crlf = self.after_cr && end == 0 && bytes[0] == b'\n' && self.unfinished.is_empty();
            self.after_cr = bytes[end] == b'\r';
            self.count += u64::from(!completes_crlf);
            let mut line = &bytes[..end];
            if !self.unfinished.is_empty() {
                self.keep(line);
                line = &self.unfinished;
            }
            let fits = !self.too_long && line.len() <= LONGEST_LINE;
            self.has_skipped |= !fits;
            if fits && !line.trim_ascii().is_empty() {
                match std::str::from_utf8(line) {
                    Ok(text) if text.is_ascii() => take(self.count, text.trim_matches(' ')),
                    // A log pasted from a web page or a mail has no-break spaces.
                    _ => take(
                        self.count,
                        String::from_utf8_lossy(line).replace(['\u{a0}', '\u{feff}'], " ").trim_matches(' '),
                    ),
                }
            }
            self.unfinished.clear();
            self.too_long = false;
            bytes = &bytes[end + 1..];
        }
        self.keep(bytes);
    }

    fn keep(&mut self, bytes: &[u8]) {
        self.too_long |= self.unfinished.len() + bytes.len() > LONGEST_LINE;
        if !self.too_long {
            self.unfinished.extend(bytes);
        }
    }
}
