//! The hidden chain: its prior, and its probabilities at given covariates.

use serde::{Deserialize, Serialize};
use statrs::function::{factorial::ln_factorial, gamma::ln_gamma};

use super::{Covariate, Model};
use crate::{Error, MAX_STATES, Parameters, markov, simplex};

/// Where a sequence's first state comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Initial {
    /// A parameter of its own, with a Dirichlet(1, ..., 1) prior.
    #[default]
    Free,
    /// The stationary distribution of the transition matrix.
    Stationary,
}

/// The prior of the hidden chain: each transition row is Dirichlet(α, ..., α), with the stickiness
/// added on the diagonal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ChainPrior {
    alpha: f64,
    sticky: f64,
    initial: Initial,
}

impl Default for ChainPrior {
    fn default() -> Self {
        Self { alpha: 1.0, sticky: 0.0, initial: Initial::Free }
    }
}

impl ChainPrior {
    /// A prior with `sticky` at least 0, and both `alpha` and their sum from 10⁻⁹ to 10⁹.
    pub fn new(alpha: f64, sticky: f64, initial: Initial) -> Result<Self, Error> {
        if !(sticky >= 0.0 && sticky.is_finite()) {
            return Err(Error::Range {
                what: "the stickiness",
                allowed: "finite and at least 0",
                value: sticky,
            });
        }
        Error::check_shape("alpha", alpha)?;
        Error::check_shape("alpha plus the stickiness", alpha + sticky)?;
        Ok(Self { alpha, sticky, initial })
    }

    /// The concentration of each entry off the diagonal.
    #[inline]
    pub fn alpha(&self) -> f64 {
        self.alpha
    }

    /// What is added to the concentration on the diagonal.
    #[inline]
    pub fn sticky(&self) -> f64 {
        self.sticky
    }

    /// Where first states come from.
    pub fn initial(&self) -> Initial {
        self.initial
    }

    /// The concentration of one entry of the transition matrix.
    #[inline]
    pub fn concentration(&self, from: usize, to: usize) -> f64 {
        if from == to { self.alpha + self.sticky } else { self.alpha }
    }

    pub(super) fn log_normalizer(&self, states: usize) -> f64 {
        let (k, Self { alpha, sticky, .. }) = (states as f64, *self);
        let row =
            ln_gamma(k * alpha + sticky) - (k - 1.0) * ln_gamma(alpha) - ln_gamma(alpha + sticky);
        k * row + if self.initial == Initial::Free { ln_factorial(states as u64 - 1) } else { 0.0 }
    }
}

/// Multiplies `chances` by the exponentials of each one's slopes times `centred`, and normalises them.
fn tilt<'a>(chances: &mut [f64], slopes: impl Fn(usize) -> &'a [f64], centred: &[f64]) {
    if centred.is_empty() {
        return;
    }
    let shifts = &mut [0.0; MAX_STATES][..chances.len()];
    for (state, shift) in shifts.iter_mut().enumerate() {
        let sum = slopes(state).iter().zip(centred).map(|(slope, value)| slope * value).sum();
        *shift = if chances[state] > 0.0 { sum } else { f64::NEG_INFINITY };
    }
    let largest = shifts.iter().copied().fold(f64::MIN, f64::max);
    chances.iter_mut().zip(shifts).for_each(|(chance, shift)| *chance *= (*shift - largest).exp());
    simplex::normalize(chances);
}

/// The distances of some covariates from their centres. `value` gives that of a panel's column.
fn centred(covariates: &[Covariate], value: impl Fn(usize) -> f64) -> Vec<f64> {
    covariates.iter().map(|covariate| value(covariate.column) - covariate.centre).collect()
}

impl Model {
    /// The transition matrix, row by row, where each of the panel's covariates has this `value`.
    pub fn transition_at(&self, parameters: &Parameters, value: impl Fn(usize) -> f64) -> Vec<f64> {
        Self::tilted_matrix(parameters, &centred(&self.terms.transition, value))
    }

    /// Writes one row of that.
    pub fn row_at(
        &self,
        parameters: &Parameters,
        from: usize,
        value: impl Fn(usize) -> f64,
        out: &mut [f64],
    ) {
        out.copy_from_slice(parameters.row(from));
        tilt(out, |to| parameters.pair(from, to), &centred(&self.terms.transition, value));
    }

    /// Writes the distribution of the first state, likewise.
    pub fn initial_at(
        &self,
        parameters: &Parameters,
        value: impl Fn(usize) -> f64,
        out: &mut [f64],
    ) {
        let covariates =
            if self.has_free_start() { &self.terms.initial } else { &self.terms.transition };
        self.tilted_start(parameters, &centred(covariates, value), out);
    }

    pub(crate) fn tilted_matrix(parameters: &Parameters, centred: &[f64]) -> Vec<f64> {
        let mut matrix = parameters.transition().to_vec();
        for (from, row) in matrix.chunks_exact_mut(parameters.states()).enumerate() {
            tilt(row, |to| parameters.pair(from, to), centred);
        }
        matrix
    }

    /// `centred` holds the initial covariates if the start is free, and else those of the moves.
    pub(crate) fn tilted_start(&self, parameters: &Parameters, centred: &[f64], out: &mut [f64]) {
        out.copy_from_slice(parameters.initial());
        if self.has_free_start() {
            tilt(out, |state| &parameters.emission(state)[self.initial_slopes()], centred);
        } else if !centred.is_empty()
            && markov::stationary(&Self::tilted_matrix(parameters, centred), out).is_err()
        {
            out.fill(0.0);
        }
    }

    /// The place in [`Parameters::emission`] of a state's slopes on the initial covariates. They are
    /// the last there.
    pub fn initial_slopes(&self) -> std::ops::Range<usize> {
        self.width() - self.terms.initial.len()..self.width()
    }

    /// Takes the initial slopes against those of the first state. That changes no probability.
    pub fn anchor(&self, parameters: &mut Parameters) {
        let emissions = parameters.parts_mut().emissions;
        for place in self.initial_slopes() {
            let first = emissions[place];
            emissions[place..].iter_mut().step_by(self.width()).for_each(|slope| *slope -= first);
        }
    }
}
