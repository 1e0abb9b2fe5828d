//! Which existing files `-o` must not replace.

use anyhow::{bail, ensure};
use hostprof_recording::input::{self, Input};
use nix::sys::stat::{FileStat, SFlag, fstat, stat};
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

/// Whatever the order of its keys, a recording's entries start within this many bytes.
const HEAD_BYTES: u64 = 2 << 20;

/// The device and inode of a regular file.
fn identity(found: nix::Result<FileStat>) -> Option<(u64, u64)> {
    let is_regular = |found: &FileStat| found.st_mode & SFlag::S_IFMT.bits() == SFlag::S_IFREG.bits();
    found.ok().filter(is_regular).map(|found| (found.st_dev, found.st_ino))
}

/// Fails if `path` is one of the inputs, also under another name, through a link, or as the standard input.
pub fn ensure_not_an_input(path: &Path, inputs: &[PathBuf]) -> anyhow::Result<()> {
    let output = identity(stat(path));
    let is_output = |input: &PathBuf| {
        identity(if input == Path::new("-") { fstat(io::stdin()) } else { stat(input) }) == output
    };
    ensure!(
        output.is_none() || !inputs.iter().any(is_output),
        "{} is one of the inputs; give -o another name",
        path.display()
    );
    Ok(())
}

/// A benchmark that prints into the file would damage the recording in it.
pub fn ensure_not_redirected_to(path: &Path) -> anyhow::Result<()> {
    let output = identity(stat(path));
    let streams = [fstat(io::stdout().as_fd()), fstat(io::stderr().as_fd())].map(identity);
    ensure!(
        output.is_none() || !streams.contains(&output),
        "the output is redirected to {} too; give -o another name",
        path.display()
    );
    Ok(())
}

/// Passes if the file at `path` could be an earlier result like `content`, and is no recording.
pub fn ensure_replaceable(path: &Path, content: &[u8]) -> anyhow::Result<()> {
    if identity(stat(path)).is_none() {
        return Ok(());
    }
    let (name, mut head) = (path.display(), Vec::new());
    let read = |input: Input| input.take(HEAD_BYTES).read_to_end(&mut head);
    if let Err(error) = input::open(path).and_then(read) {
        bail!("cannot tell whether {name} is a recording: {error}; remove it, or give -o another name");
    }
    let words = head.split(|byte| *byte == b'"').map(<[u8]>::trim_ascii);
    let opens_list =
        |text: &[u8]| text.strip_prefix(b":").is_some_and(|it| it.trim_ascii().starts_with(b"["));
    ensure!(
        !words.clone().zip(words.skip(1)).any(|(key, rest)| key == b"entries" && opens_list(rest)),
        "{name} is a recording, which -o would destroy; give it another name"
    );
    // Results are text, except that a pprof profile is gzip around a message that starts with field 1.
    let is_text = !head.contains(&0) && str::from_utf8(&head).err().is_none_or(|it| it.error_len().is_none());
    let are_profiles = content.starts_with(&input::GZIP_MAGIC) && head.starts_with(&[0x0a]);
    ensure!(
        is_text || are_profiles,
        "{name} is not an earlier result, and may be a compressed recording; remove it, or give -o another name"
    );
    Ok(())
}
