//! Makes chains visit the larger K more often than the posterior does, without changing their draws.

use hmm_core::MAX_STATES;
use serde::{Deserialize, Serialize};

/// [`Workspace::judge`](crate::Workspace::judge) treats the prior of the larger K as so many times
/// larger, and in return only one in so many of the steps that end there counts as an iteration. Rare
/// long visits become many short ones.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Boost {
    above: usize,
    factor: f64,
}

impl Boost {
    /// No boost.
    pub const NONE: Self = Self { above: MAX_STATES, factor: 1.0 };

    /// Boosts each K larger than `above`. A factor below 1 counts as 1.
    pub fn new(above: usize, factor: f64) -> Self {
        Self { above, factor: factor.max(1.0) }
    }

    /// The largest K that is left alone.
    pub fn above(&self) -> usize {
        self.above
    }

    /// The factor of one K.
    pub fn at(&self, states: usize) -> f64 {
        if states > self.above { self.factor } else { 1.0 }
    }
}
