//! A row of any table, as the rules see it.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::notation::Notation;

/// What a source's rows are counted in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Numbering {
    #[default]
    Lines,
    Rows,
}

impl Numbering {
    pub fn at(self, number: u32) -> Place {
        Place { numbering: self, number }
    }
}

/// A line of a file or a row of a frame, from 1.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Place {
    numbering: Numbering,
    pub number: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let noun = if self.numbering == Numbering::Lines { "line" } else { "row" };
        write!(out, "{noun} {}", self.number)
    }
}

/// What a cell holds. A missing one is empty text.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cell<'a> {
    Text(&'a str),
    /// A finite number.
    Number(f64),
    Integer(i64),
    /// Seconds since 1970.
    Time(f64),
}

impl<'a> Cell<'a> {
    pub const EMPTY: Self = Self::Text("");

    #[inline]
    pub fn text(self) -> Option<&'a str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    #[inline]
    pub fn number(self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(number),
            Self::Integer(integer) => Some(integer as f64),
            Self::Text(_) | Self::Time(_) => None,
        }
    }

    /// The cell as a file would have it, for the parts that are names.
    #[inline]
    pub fn spelled(self) -> Cow<'a, str> {
        match self {
            Self::Text(text) => text.into(),
            Self::Number(number) => number.to_string().into(),
            Self::Integer(integer) => integer.to_string().into(),
            Self::Time(time) => Notation::iso(&[time]).write(time).unwrap_or_default().into(),
        }
    }
}

pub(super) trait TableRow {
    fn place(&self) -> Place;

    /// The cell of a column; empty past the row's end.
    fn value(&self, column: usize) -> Cell<'_>;

    /// The number of cells, empty ones included.
    fn len(&self) -> usize;

    /// The blank lines just above it.
    fn blanks_before(&self) -> u32 {
        0
    }

    /// The number of cells up to the last that is not empty.
    fn width(&self) -> usize {
        (0..self.len()).rfind(|&at| self.value(at) != Cell::EMPTY).map_or(0, |last| last + 1)
    }
}
