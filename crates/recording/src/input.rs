//! The bytes of a file, up to a limit. One that is compressed is decompressed.

use crate::decompress::Compression;
pub use crate::decompress::GZIP_MAGIC;
use flate2::write::GzEncoder;
use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

/// The most that is read into memory whole. Like every limit here, it applies after decompressing.
pub const LARGEST_INPUT: u64 = 2_000_000_000;
/// The limit for a recording with one entry to a line, which is never in memory whole. It holds some weeks.
pub const LARGEST_RECORDING: u64 = 10_000_000_000;
const TOO_LARGE: &str = "it holds over 2 GB, the most that hostprof reads, or 10 GB for a recording as it was \
                         written; cut a recording with `head -c`, or split a log";
/// Recordings and logs shrink to a tenth or so. What shrank far more is made to exhaust memory.
const LARGEST_RATIO: u64 = 200;
const ALWAYS_INFLATED_BYTES: u64 = 64 << 20;
const TOO_DENSE: &str =
    "it grows to over 200 times its size; if that is as it should be, decompress it first";
const CHUNK: usize = 1 << 16;

pub fn compress(mut from: impl Read, to: impl Write) -> io::Result<()> {
    let mut encoder = GzEncoder::new(to, flate2::Compression::default());
    io::copy(&mut from, &mut encoder)?;
    encoder.finish().map(drop)
}

/// `-` is the standard input.
pub fn open(path: &Path) -> io::Result<Input<'static>> {
    if path == Path::new("-") { Input::new(io::stdin(), None) } else { Input::of(File::open(path)?) }
}

pub(crate) fn inflate(bytes: &[u8]) -> io::Result<Cow<'_, [u8]>> {
    if Compression::of(bytes).is_none() {
        return Ok(bytes.into());
    }
    Input::from_bytes(bytes)?.whole().map(Cow::from)
}

/// What a file holds once it is decompressed, as far as that can be told without reading it.
pub fn plain_size(file: &File) -> io::Result<u64> {
    let (size, mut head, mut trailer) = (file.metadata()?.len(), [0; 2], [0; 4]);
    let is_compressed = file.read_exact_at(&mut head, 0).is_ok() && head == GZIP_MAGIC;
    let has_trailer = is_compressed && file.read_exact_at(&mut trailer, size.saturating_sub(4)).is_ok();
    Ok(if has_trailer { u32::from_le_bytes(trailer).into() } else { size })
}

/// A compressed file that is cut short ends there, as a plain one does.
pub struct Input<'a> {
    from: Box<dyn Read + 'a>,
    stored_bytes: u64,
    read_bytes: u64,
    allowed_bytes: u64,
    /// What a compressed file of its size may grow to.
    inflated_bytes: u64,
}

impl<'a> Input<'a> {
    pub fn of(file: File) -> io::Result<Self> {
        let found = file.metadata()?;
        Self::new(file, found.is_file().then_some(found.len()))
    }

    pub fn from_bytes(bytes: &'a [u8]) -> io::Result<Self> {
        Self::new(bytes, Some(bytes.len() as u64))
    }

    fn new(from: impl Read + 'a, size: Option<u64>) -> io::Result<Self> {
        let mut from = BufReader::with_capacity(CHUNK, from);
        let head = from.fill_buf()?;
        if head.len() == CHUNK && head.iter().all(|byte| *byte == 0) {
            return Err(io::Error::other(
                "it starts with nothing but zero bytes, so it is no recording or log",
            ));
        }
        let compression = Compression::of(head);
        let inflated_bytes = (size.filter(|_| compression.is_some()))
            .map_or(u64::MAX, |size| size.saturating_mul(LARGEST_RATIO).max(ALWAYS_INFLATED_BYTES));
        let from = match compression {
            Some(compression) => compression.reader(from),
            None => Box::new(from),
        };
        Ok(Self {
            from,
            stored_bytes: size.unwrap_or(0),
            read_bytes: 0,
            allowed_bytes: LARGEST_INPUT,
            inflated_bytes,
        })
    }

    /// Sets how much more may be read.
    pub(crate) fn allow(&mut self, bytes: u64) {
        self.allowed_bytes = self.read_bytes + bytes;
    }

    pub fn whole(self) -> io::Result<Vec<u8>> {
        self.append_to(Vec::new())
    }

    pub(crate) fn append_to(mut self, mut bytes: Vec<u8>) -> io::Result<Vec<u8>> {
        // Should this fail, reading does too.
        let _ = bytes.try_reserve_exact(self.stored_bytes.saturating_sub(self.read_bytes) as usize + 1);
        match self.read_to_end(&mut bytes) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => Err(io::Error::other(
                "it does not fit in memory; cut a recording with `head -c`, or split a log",
            )),
            outcome => outcome.map(|_| bytes),
        }
    }
}

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = match self.from.read(buffer) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof && self.read_bytes > 0 => 0,
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                return Err(io::Error::other(
                    "it cannot be decompressed: it is cut short in its first block",
                ));
            }
            Err(error) if error.raw_os_error().is_none() => {
                return Err(io::Error::other(format!("it cannot be decompressed: {error}")));
            }
            length => length?,
        };
        if length == 0 && !buffer.is_empty() {
            // A decoder that was cut short may not be asked again.
            self.from = Box::new(io::empty());
        }
        self.read_bytes += length as u64;
        if self.read_bytes.max(self.stored_bytes) > self.allowed_bytes {
            return Err(io::Error::other(TOO_LARGE));
        }
        if self.read_bytes > self.inflated_bytes { Err(io::Error::other(TOO_DENSE)) } else { Ok(length) }
    }
}
