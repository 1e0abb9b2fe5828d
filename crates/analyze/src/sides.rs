//! The two sides of a comparison.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Which {
    Before,
    After,
}

impl Which {
    pub fn name(self) -> &'static str {
        match self {
            Self::Before => "before",
            Self::After => "after",
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::Before => Self::After,
            Self::After => Self::Before,
        }
    }
}

/// Something of each side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sides<T> {
    pub before: T,
    pub after: T,
}

impl<T> Sides<T> {
    /// From two that came in turn, the one of side `first` first.
    pub fn in_turn(first: Which, [one, other]: [T; 2]) -> Self {
        match first {
            Which::Before => Self { before: one, after: other },
            Which::After => Self { before: other, after: one },
        }
    }

    pub fn map<U>(self, mut of: impl FnMut(T) -> U) -> Sides<U> {
        Sides { before: of(self.before), after: of(self.after) }
    }

    pub fn as_ref(&self) -> Sides<&T> {
        Sides { before: &self.before, after: &self.after }
    }

    pub fn each(&self) -> [(Which, &T); 2] {
        [(Which::Before, &self.before), (Which::After, &self.after)]
    }
}

impl<T> Sides<Option<T>> {
    pub fn both(self) -> Option<Sides<T>> {
        Some(Sides { before: self.before?, after: self.after? })
    }
}

impl<T> std::ops::Index<Which> for Sides<T> {
    type Output = T;

    fn index(&self, side: Which) -> &T {
        match side {
            Which::Before => &self.before,
            Which::After => &self.after,
        }
    }
}

impl<T> std::ops::IndexMut<Which> for Sides<T> {
    fn index_mut(&mut self, side: Which) -> &mut T {
        match side {
            Which::Before => &mut self.before,
            Which::After => &mut self.after,
        }
    }
}
