//! Reads a recording, however it is laid out or compressed, and up to the last whole entry if it is cut short.

use crate::{Entry, FORMAT, Header, Recording, VERSION, redact};
use serde::de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use std::borrow::Cow;
use std::fmt;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("it is not a hostprof recording; `hostprof record` and `hostprof-feed import` make one")]
    NotARecording,
    #[error("it is in format version {0} and this hostprof reads up to version {VERSION}; upgrade hostprof")]
    Newer(u64),
    #[error(
        "the recording is damaged: {0}; the lines before that one can still be read if you cut the file there"
    )]
    Damaged(serde_json::Error),
    #[error(transparent)]
    Input(#[from] std::io::Error),
}

impl Recording {
    pub fn parse(bytes: &[u8]) -> Result<Self, ReadError> {
        let mut recording = Self::default();
        recording.header = read_entries(bytes, |entry| recording.push(entry))?;
        Ok(recording)
    }
}

/// Hands each entry to `take`, in order, and returns the header.
pub fn read_entries(
    bytes: &[u8],
    take: impl FnMut(Entry) -> Result<(), String>,
) -> Result<Header, ReadError> {
    let bytes = crate::input::inflate(bytes)?;
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    // After a power cut, some file systems leave zeros where the last write would have been.
    let bytes = &bytes[..bytes.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1)];
    let mut document = Document { format: None, version: None, header: None, take: Some(take) };
    let outcome = document.read(bytes);
    if outcome.is_err() && document.version.is_none() {
        // Sorting the keys, as `jq -S` does, puts the version after entries that we may not know.
        document.take = None;
        let _ = document.read(bytes);
    }
    if document.format.as_deref() != Some(FORMAT) {
        return Err(ReadError::NotARecording);
    }
    match (document.version, outcome) {
        (Some(version), _) if version > VERSION => Err(ReadError::Newer(version)),
        (_, Err(error)) if !error.is_eof() => Err(ReadError::Damaged(error)),
        (version, _) => version.and(document.header).ok_or(ReadError::NotARecording),
    }
}

struct Document<F> {
    format: Option<String>,
    version: Option<u64>,
    header: Option<Header>,
    /// None to pass over the entries.
    take: Option<F>,
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "snake_case")]
enum Key {
    Format,
    Version,
    Header,
    Entries,
    #[serde(other)]
    Other,
}

impl<F: FnMut(Entry) -> Result<(), String>> Document<F> {
    fn read(&mut self, bytes: &[u8]) -> serde_json::Result<()> {
        let mut json = serde_json::Deserializer::from_slice(bytes);
        json.deserialize_map(self)?;
        json.end()
    }
}

impl<'de, F: FnMut(Entry) -> Result<(), String>> Visitor<'de> for &mut Document<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a recording")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key()? {
            match (key, &mut self.take) {
                (Key::Format, _) => self.format = Some(map.next_value()?),
                (Key::Version, _) => self.version = Some(map.next_value()?),
                (Key::Header, Some(_)) => self.header = Some(redact::header(map.next_value()?)),
                (Key::Entries, Some(take)) => map.next_value_seed(Entries(take))?,
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}

struct Entries<F>(F);

impl<'de, F: FnMut(Entry) -> Result<(), String>> DeserializeSeed<'de> for Entries<F> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de, F: FnMut(Entry) -> Result<(), String>> Visitor<'de> for Entries<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of entries")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        while let Some(entry) = entries.next_element()? {
            self.0(redact::entry(Cow::Owned(entry)).into_owned()).map_err(A::Error::custom)?;
        }
        Ok(())
    }
}
