//! What to fit, and how hard to try.

use std::ops::RangeInclusive;

use hmm_core::{Error, MAX_STATES, Model, Parameters};
use serde::{Deserialize, Serialize};

/// Which kernels move the chains.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sampler {
    /// A mix that tunes itself to the data.
    #[default]
    Auto,
    /// Li and Liu's sweep from random starts: Gibbs, then one split or merge.
    Textbook,
}

/// A set number of iterations for each chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Length {
    /// Those that are discarded.
    pub warmup: usize,
    /// Those that are kept.
    pub draws: usize,
}

/// The settings of a fit. The defaults are the command's, with seed 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The numbers of states allowed, all equally likely beforehand.
    pub states: RangeInclusive<usize>,
    /// The number of chains.
    pub chains: usize,
    /// The seed, which decides every draw.
    pub seed: u64,
    /// The Monte Carlo error wanted on each P(K | y).
    pub precision: f64,
    /// Which kernels move the chains.
    pub sampler: Sampler,
    /// `None` runs until the chains have converged.
    pub length: Option<Length>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            states: 1..=10,
            chains: 4,
            seed: 0,
            precision: 0.01,
            sampler: Sampler::Auto,
            length: None,
        }
    }
}

impl Settings {
    /// Refuses settings that no fit could follow.
    pub fn check(&self) -> Result<(), Error> {
        let require = |holds: bool, what, allowed, value: f64| {
            if holds { Ok(()) } else { Err(Error::Range { what, allowed, value }) }
        };
        let (least, most) = (*self.states.start(), *self.states.end());
        require(least >= 1, "the smallest number of states", "at least 1", least as f64)?;
        require(
            (least..=MAX_STATES).contains(&most),
            "the largest number of states",
            "from the smallest to 50",
            most as f64,
        )?;
        require(
            (1..=256).contains(&self.chains),
            "the number of chains",
            "from 1 to 256",
            self.chains as f64,
        )?;
        require(
            (1e-4..=0.5).contains(&self.precision),
            "the precision",
            "from 0.0001 to 0.5",
            self.precision,
        )?;
        let draws = self.length.map_or(1, |length| length.draws);
        require(draws >= 1, "the number of draws", "at least 1", draws as f64)
    }

    /// Also refuses more states than the model can have.
    pub(crate) fn check_for(&self, model: &Model) -> Result<(), Error> {
        self.check()?;
        Parameters::neutral(model, *self.states.end()).map(drop)
    }

    /// Whether more than one K is allowed.
    pub(crate) fn jumps(&self) -> bool {
        self.states.start() < self.states.end()
    }
}
