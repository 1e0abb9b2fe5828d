//! Tables of integers, stored as one flat JSON array because ticks are mostly these.

use crate::pack::Pack;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::fmt;
use std::ops::{Deref, DerefMut};

const USUAL_ROWS: usize = 64;

/// Rows of `N` integers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rows<const N: usize>(pub Vec<[u64; N]>);

impl<const N: usize> Rows<N> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<const N: usize> Deref for Rows<N> {
    type Target = Vec<[u64; N]>;
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<const N: usize> DerefMut for Rows<N> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<const N: usize> FromIterator<[u64; N]> for Rows<N> {
    fn from_iter<I: IntoIterator<Item = [u64; N]>>(rows: I) -> Self {
        Self(rows.into_iter().collect())
    }
}

impl<const N: usize> Pack for Rows<N> {
    fn pack(&self, to: &mut Vec<u8>) {
        self.0.pack(to);
    }

    fn unpack(from: &mut &[u8]) -> Self {
        Self(Vec::unpack(from))
    }
}

impl<const N: usize> Serialize for Rows<N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.as_flattened().serialize(serializer)
    }
}

impl<'de, const N: usize> Deserialize<'de> for Rows<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de, const N: usize> Visitor<'de> for Rows<N> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "integers in rows of {N}")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut cells: A) -> Result<Self, A::Error> {
        // Most tables fit, and so are allocated once.
        self.0.reserve_exact(USUAL_ROWS);
        while let Some(first) = cells.next_element()? {
            let mut row = [first; N];
            for cell in &mut row[1..] {
                *cell = cells
                    .next_element()?
                    .ok_or_else(|| A::Error::custom(format_args!("a row of {N} is cut short")))?;
            }
            self.0.push(row);
        }
        self.0.shrink_to_fit();
        Ok(self)
    }
}
