//! The prior of a registered family, as plain numbers.

use serde::{Deserialize, Serialize};

use super::Band;
use super::resolution::Scales;
use crate::Error;

/// The prior of a family in the [`REGISTRY`](super::REGISTRY).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prior {
    /// The numbers that a user may give.
    pub numbers: Vec<f64>,
    /// The smallest spread that a state may have, so that rounded values grow no false states.
    pub floor: f64,
    /// The largest, if there is one.
    pub ceiling: Option<f64>,
    /// Values that get recorded whatever the state, and count as missing.
    pub heaps: Vec<f64>,
    /// A higher floor for some of a Gaussian's means.
    pub band: Option<Band>,
    /// The law of a Gaussian's variance.
    pub variance: Variance,
    /// The trials of a typical cell, which scale the sampler's moves.
    pub typical_trials: Option<f64>,
}

/// The distribution that a Gaussian prior's shape and scale belong to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Variance {
    /// The conjugate one.
    #[default]
    InverseGamma,
    /// See [`Gaussian::lomax`](super::Gaussian::lomax).
    Lomax,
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

    /// Makes the floor of any band hold for all means, so that a state's spread is independent of its
    /// mean and either can be shared.
    pub fn level_floor(&mut self) {
        if let Some(band) = self.band.take() {
            self.floor = self.floor.max(band.floor);
        }
    }

    /// The numbers, if there are `N`.
    pub(super) fn exactly<const N: usize>(&self) -> Result<[f64; N], Error> {
        Error::check_size("numbers in the prior", N, self.numbers.len())?;
        Ok(std::array::from_fn(|index| self.numbers[index]))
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
