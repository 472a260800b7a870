//! The prior of a registered family, as plain numbers.

use serde::{Deserialize, Serialize};

use super::resolution::Scales;
use crate::Error;

/// The prior of a family in the [`REGISTRY`](super::REGISTRY).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Prior {
    /// The numbers that a user may give.
    pub numbers: Vec<f64>,
    /// The smallest spread that a state may have, so that rounded values grow no false states.
    pub floor: f64,
    /// The largest, if there is one.
    pub ceiling: Option<f64>,
    /// Values that get recorded whatever the state, and count as missing.
    pub heaps: Vec<f64>,
}

impl Prior {
    /// A prior with no limits and no heaps.
    pub fn new(numbers: impl Into<Vec<f64>>) -> Self {
        Self { numbers: numbers.into(), ..Self::default() }
    }

    /// A prior with the floor and the heaps of a column.
    pub(super) fn guarded(numbers: impl Into<Vec<f64>>, scales: Scales) -> Self {
        Self { floor: scales.floor, heaps: scales.heaps, ..Self::new(numbers) }
    }

    /// The limits of a state's spread.
    pub(super) fn spread(&self) -> Result<[f64; 2], Error> {
        let (value, most) = (self.floor, self.ceiling.unwrap_or(f64::INFINITY));
        match value >= 0.0 && value < most {
            true => Ok([value, most]),
            false => {
                Err(Error::Range { what: "the floor", allowed: "from 0 to the ceiling", value })
            }
        }
    }
}
