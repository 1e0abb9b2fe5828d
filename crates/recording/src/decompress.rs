//! Readers for gzip, xz and zstd, each known by its first bytes and not by a name.

use flate2::bufread::MultiGzDecoder;
use lzma_rust2::XzReader;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};
use std::io::{self, BufRead, ErrorKind, Read};

pub const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// Twice the dictionary of `xz -9`.
const MOST_XZ_MEMORY_KIB: u32 = 128 << 10;

#[derive(Clone, Copy)]
pub enum Compression {
    Gzip,
    Xz,
    Zstd,
}

impl Compression {
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            _ if head.starts_with(&GZIP_MAGIC) => Some(Self::Gzip),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            // pzstd starts with a frame to be skipped.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    /// Reads several compressed files that were joined with `cat` as one.
    pub fn reader<'a>(self, from: impl BufRead + 'a) -> Box<dyn Read + 'a> {
        match self {
            Self::Gzip => Box::new(MultiGzDecoder::new(from)),
            Self::Xz => Box::new(XzReader::new_mem_limit(from, true, MOST_XZ_MEMORY_KIB)),
            Self::Zstd => Box::new(ZstdReader { from, frame: FrameDecoder::new(), is_cut_short: false }),
        }
    }
}

/// The library reads a single frame, and leaves its checksum to the caller.
struct ZstdReader<R> {
    from: R,
    frame: FrameDecoder,
    is_cut_short: bool,
}

impl<R: BufRead> ZstdReader<R> {
    /// Decodes one block, or starts the next frame.
    fn advance(&mut self) -> io::Result<()> {
        let one_block = || BlockDecodingStrategy::UptoBlocks(1);
        let outcome = match self.frame.is_finished() {
            true => self.frame.reset(&mut self.from),
            false => self.frame.decode_blocks(&mut self.from, one_block()).map(drop),
        };
        match outcome {
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                length, ..
            })) => io::copy(&mut self.from.by_ref().take(length.into()), &mut io::sink()).map(drop),
            Err(_) if self.from.fill_buf()?.is_empty() => {
                // The decoder holds back what it has until the frame ends, so an empty last block ends it.
                const LAST_BLOCK_AND_CHECKSUM: [u8; 7] = [1, 0, 0, 0, 0, 0, 0];
                self.is_cut_short = true;
                let _ = self.frame.decode_blocks(&LAST_BLOCK_AND_CHECKSUM[..], one_block());
                Ok(())
            }
            outcome => outcome.map_err(|error| io::Error::new(ErrorKind::InvalidData, error)),
        }
    }
}

impl<R: BufRead> Read for ZstdReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.frame.can_collect() == 0 {
            if self.is_cut_short {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            if self.frame.is_finished() {
                let stored = self.frame.get_checksum_from_data();
                if stored.is_some() && stored != self.frame.get_calculated_checksum() {
                    return Err(io::Error::new(ErrorKind::InvalidData, "its checksum is wrong"));
                } else if self.from.fill_buf()?.is_empty() {
                    return Ok(0);
                }
            }
            self.advance()?;
        }
        self.frame.read(buffer)
    }
}
