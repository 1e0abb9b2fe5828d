//! Files in gzip format, which is known by its first two bytes and not by a name.

use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;
use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};

const MAGIC: [u8; 2] = [0x1f, 0x8b];
/// Recordings and logs shrink to a tenth or so. What shrank far more is made to exhaust memory.
const LARGEST_RATIO: u64 = 200;
const ALWAYS_INFLATED_BYTES: u64 = 64 << 20;

pub fn compress(mut from: impl Read, to: impl Write) -> io::Result<()> {
    let mut encoder = GzEncoder::new(to, flate2::Compression::default());
    io::copy(&mut from, &mut encoder)?;
    encoder.finish().map(drop)
}

/// Reads what `from` holds, compressed or not.
pub fn inflating<'a>(from: impl Read + 'a) -> io::Result<Box<dyn BufRead + 'a>> {
    let mut from = BufReader::with_capacity(1 << 16, from);
    if from.fill_buf()?.starts_with(&MAGIC) {
        return Ok(Box::new(BufReader::with_capacity(1 << 16, MultiGzDecoder::new(from))));
    }
    Ok(Box::new(from))
}

/// A file that is cut short gives all that it holds.
pub fn inflate(bytes: &[u8]) -> io::Result<Cow<'_, [u8]>> {
    if !bytes.starts_with(&MAGIC) {
        return Ok(bytes.into());
    }
    let limit = (bytes.len() as u64 * LARGEST_RATIO).max(ALWAYS_INFLATED_BYTES);
    let mut plain = Vec::new();
    match MultiGzDecoder::new(bytes).take(limit).read_to_end(&mut plain) {
        Err(error) if error.kind() != ErrorKind::UnexpectedEof => Err(error),
        _ if plain.len() as u64 == limit => Err(io::Error::other(format!(
            "it grows to over {LARGEST_RATIO} times its size; if that is as it should be, run gunzip on it"
        ))),
        _ => Ok(plain.into()),
    }
}
