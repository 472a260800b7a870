//! Emission families: how a state produces one channel's values, and the prior of its parameters.
//!
//! Most new families need only a [`Distribution`], which [`Linked`] turns into a [`Family`]:
//!
//! ```
//! use hmm_core::family::{Gamma, Linked};
//! use hmm_core::{Model, Panel};
//!
//! let panel = Panel::from_sequences(&[[0.3, 0.1, 2.5, 4.1, 0.2]])?;
//! let model = Model::new(Linked::<Gamma, 2>::for_data(&panel, 0)?);
//! # Ok::<(), hmm_core::Error>(())
//! ```

mod beta;
mod binomial;
mod blend;
mod categorical;
mod conjugate;
pub(crate) mod coordinates;
mod gamma;
mod gaussian;
mod link;
mod linked;
mod log_normal;
pub mod math;
mod negative_binomial;
mod poisson;
mod prior;
mod registry;
mod regression;
mod resolution;
mod saved;
mod student;
mod von_mises;

pub use beta::Beta;
pub use binomial::{Bernoulli, Binomial, Successes};
pub use blend::Blend;
pub use categorical::Categorical;
pub use gamma::Gamma;
pub use gaussian::{Band, Gaussian};
pub use link::Link;
pub use linked::{Distribution, Linked};
pub use log_normal::LogNormal;
pub use negative_binomial::NegativeBinomial;
pub use poisson::Poisson;
pub use prior::{Prior, Variance};
pub use registry::{REGISTRY, Registration};
pub use regression::Regression;
pub(crate) use resolution::mean_and_variance;
pub use saved::FamilyPrior;
pub use student::Student;
pub use von_mises::VonMises;

use std::sync::Arc;

use crate::{Cells, Error, Generator};

/// The kind of values a family gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// The codes 0, 1, ... of so many labels.
    Labels(usize),
    /// Whole numbers from 0 up.
    Counts,
    /// Real numbers.
    Real,
}

/// The name of one of a state's emission parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name {
    /// Such as `rate`.
    pub stem: &'static str,
    /// The place, from 0, in a vector of parameters that share the stem.
    pub index: Option<usize>,
}

impl From<&'static str> for Name {
    fn from(stem: &'static str) -> Self {
        Self { stem, index: None }
    }
}

/// Two states that one state splits into, or that merge into one.
#[derive(Debug)]
pub struct Pair<T> {
    /// The first state's parameters.
    pub first: T,
    /// The second state's parameters.
    pub second: T,
    /// The first state's share of the time spent in the two.
    pub share: f64,
}

/// An emission distribution with its prior. Every sampler reaches a family through this trait alone.
///
/// `parameters` always means one state's parameters for one channel, in the order of
/// [`names`](Self::names), and `free` their unconstrained coordinates. A missing cell is NaN.
pub trait Family: std::fmt::Debug + Send + Sync {
    /// The family's name, in lower case.
    fn name(&self) -> &'static str;

    /// The names of a state's parameters.
    fn names(&self) -> Vec<Name>;

    /// The number of unconstrained coordinates of a state.
    fn dimension(&self) -> usize;

    /// The number of statistics that [`accumulate`](Self::accumulate) keeps for a state.
    fn statistics(&self) -> usize;

    /// The kind of values it gives.
    fn support(&self) -> Support;

    /// What real values lie strictly between.
    fn bounds(&self) -> [f64; 2] {
        [f64::NEG_INFINITY, f64::INFINITY]
    }

    /// A whole turn, if the values are angles. The first parameter is then an angle too, and the
    /// [`cdf`](Self::cdf) starts half a turn below 0.
    fn period(&self) -> Option<f64> {
        None
    }

    /// About how many Gaussian densities one of its own takes to compute. It only shares out effort.
    fn cost(&self) -> f64 {
        1.0
    }

    /// Whether each cell needs its number of [trials](crate::Channel::with_trials).
    fn needs_trials(&self) -> bool {
        false
    }

    /// Whether a value that is present could be observed.
    fn supports(&self, value: f64, _trials: f64) -> bool {
        match self.support() {
            Support::Labels(labels) => is_count(value) && value < labels as f64,
            Support::Counts => is_count(value),
            Support::Real => {
                // The smallest positive numbers have no logarithm on vectors.
                let [low, high] = self.bounds();
                value.is_finite() && value >= low + f64::MIN_POSITIVE && value < high
            }
        }
    }

    /// Whether a value says anything about the state. One that does not counts as missing.
    fn is_informative(&self, _value: f64) -> bool {
        true
    }

    /// The first cell that is present and not [supported](Self::supports). It needs no overriding.
    fn first_unsupported(&self, cells: Cells<'_>) -> Option<usize> {
        let refused = |(index, &value): (usize, &f64)| {
            !value.is_nan() && !self.supports(value, cells.trials_at(index))
        };
        cells.values.iter().enumerate().position(refused)
    }

    /// Whether all values are [informative](Self::is_informative), likewise.
    fn all_informative(&self, values: &[f64]) -> bool {
        values.iter().all(|&value| self.is_informative(value))
    }

    /// Refuses parameters that a user should not have given. It may remove rounding from them.
    fn validate(&self, parameters: &mut [f64]) -> Result<(), Error>;

    /// Adds each cell's log density to `out`, less its [`log_constant`](Self::log_constant).
    /// A missing cell adds nothing.
    fn add_log_density(&self, parameters: &[f64], cells: Cells<'_>, out: &mut [f64]);

    /// The part of a value's log density that no parameter touches, computed once for a data set.
    fn log_constant(&self, _value: f64, _trials: f64) -> f64 {
        0.0
    }

    /// Adds the cells, each with its weight, to `statistics`. A missing cell adds nothing.
    ///
    /// The statistics are used only at these same `parameters`, so they may depend on them: a
    /// family without sufficient statistics sums the derivatives of its log density.
    fn accumulate(
        &self,
        parameters: &[f64],
        cells: Cells<'_>,
        weights: &[f64],
        statistics: &mut [f64],
    );

    /// The log prior density with its constant, which matters because K changes.
    fn log_prior(&self, parameters: &[f64]) -> f64;

    /// The log prior density and the log Jacobian of one parameter alone, if beforehand it is independent
    /// of the others and rises with the coordinate at its own place. The states can then share it.
    fn marginal(&self, _index: usize, _parameters: &[f64]) -> Option<[f64; 2]> {
        None
    }

    /// How covariates move its mean. By default they cannot.
    fn regression(&self) -> Option<&dyn Regression> {
        None
    }

    /// The family under a prior that is `factor` times as wide, which shows how much an answer owes
    /// to the prior. By default there is none, and that is not shown.
    fn widened(&self, _factor: f64) -> Option<Arc<dyn Family>> {
        None
    }

    /// Draws from the prior.
    fn draw_prior(&self, rng: &mut Generator, parameters: &mut [f64]);

    /// Updates `parameters` so as to keep their distribution given `statistics`: a Gibbs draw.
    ///
    /// By default they stay as they are, and only the Metropolis kernels move them.
    fn draw_conditional(&self, _statistics: &[f64], _rng: &mut Generator, _parameters: &mut [f64]) {
    }

    /// Writes the unconstrained coordinates. They should be of order 1 under the prior.
    fn to_free(&self, parameters: &[f64], free: &mut [f64]);

    /// The inverse of [`to_free`](Self::to_free).
    #[expect(clippy::wrong_self_convention, reason = "it converts parameters, not the family")]
    fn from_free(&self, free: &[f64], parameters: &mut [f64]);

    /// The logarithm of |∂ parameters / ∂ coordinates|.
    fn log_jacobian(&self, parameters: &[f64]) -> f64;

    /// Writes the gradient, in the coordinates, of the accumulated cells' weighted log density plus
    /// the log prior and the log Jacobian.
    fn gradient(&self, parameters: &[f64], statistics: &[f64], out: &mut [f64]);

    /// Divides a gradient by the information in the accumulated cells and the prior. It steers the
    /// search for modes and need only be rough.
    fn precondition(&self, parameters: &[f64], statistics: &[f64], gradient: &mut [f64]);

    /// Splits `parent` into two states that lie `gap` apart, and returns the logarithm of
    /// |∂(first, second) / ∂(parent, gap)|, or `None` if a state would be invalid.
    ///
    /// `gap` has an entry a coordinate, in units of about one observation's spread. By default the
    /// split keeps the weighted mean of the coordinates.
    fn split(&self, parent: &[f64], gap: &[f64], pair: Pair<&mut [f64]>) -> Option<f64> {
        let (units, mut free) = (vec![1.0; gap.len()], vec![0.0; gap.len()]);
        coordinates::split(self, &units, parent, gap, pair, &mut free)
    }

    /// The inverse of [`split`](Self::split), with the same logarithm, or `None` if no split gives
    /// this pair. Override both or neither.
    fn merge(&self, pair: Pair<&[f64]>, parent: &mut [f64], gap: &mut [f64]) -> Option<f64> {
        let (units, mut free) = (vec![1.0; gap.len()], vec![0.0; gap.len()]);
        coordinates::merge(self, &units, pair, parent, gap, &mut free)
    }

    /// Draws a value.
    fn draw_value(&self, parameters: &[f64], trials: f64, rng: &mut Generator) -> f64;

    /// The mean and the variance of a value. Labels count as their codes.
    fn moments(&self, parameters: &[f64], trials: f64) -> (f64, f64);

    /// The probability of a value up to and including `value`, which may be any real number.
    fn cdf(&self, parameters: &[f64], value: f64, trials: f64) -> f64;
}

fn is_count(value: f64) -> bool {
    value >= 0.0 && value == (value as i64) as f64
}

/// Above this, a count's log density is taken relative to its best fit: the plain terms would
/// cancel and lose their digits.
const LARGE_COUNT: f64 = 1e6;

/// The Poisson log probability of `count` at `rate`, less that at the rate `count`.
fn relative_log_probability(count: f64, rate: f64) -> f64 {
    if count == 0.0 {
        return -rate;
    }
    let excess = (rate - count) / count;
    count * (if excess > -0.5 { excess.ln_1p() } else { (rate / count).ln() } - excess)
}

/// The Poisson log probability of `count` at the rate `count`.
fn peak_log_probability(count: f64) -> f64 {
    if count < 1e3 {
        return times(count, count.ln())
            - count
            - statrs::function::factorial::ln_factorial(count as u64);
    }
    -0.5 * (std::f64::consts::TAU * count).ln()
        - (1.0 - 1.0 / (30.0 * count * count)) / (12.0 * count)
}

/// `count * log`, but 0 for a count that is 0 or missing, even if `log` is infinite.
#[inline(always)]
fn times(count: f64, log: f64) -> f64 {
    if count > 0.0 { count * log } else { 0.0 }
}

/// The distribution function of a count with so large a variance that the exact one is out of
/// reach, by the normal approximation with its skewness correction.
fn large_count_cdf(value: f64, (mean, variance): (f64, f64), skewness: f64) -> f64 {
    let z = ((value.floor() + 0.5 - mean) / variance.sqrt()).clamp(-40.0, 40.0);
    normal_cdf(z - skewness * (z * z - 1.0) / 6.0)
}

fn poisson_cdf(value: f64, rate: f64) -> f64 {
    if value < 0.0 {
        0.0
    } else if rate > 1e4 {
        large_count_cdf(value, (rate, rate), rate.sqrt().recip())
    } else {
        // It is refused only for a rate of 0 or an infinite value.
        statrs::function::gamma::checked_gamma_ur(value.floor() + 1.0, rate).unwrap_or(1.0)
    }
}

fn normal_cdf(z: f64) -> f64 {
    0.5 * statrs::function::erf::erfc(-z / std::f64::consts::SQRT_2)
}

/// Splits one number about its weighted mean.
fn spread_about(mean: f64, gap: f64, share: f64) -> (f64, f64) {
    (mean - (1.0 - share) * gap, mean + share * gap)
}

impl Pair<&[f64]> {
    /// The weighted mean of one parameter, and the second state's excess over the first.
    fn mean_and_gap(&self, index: usize) -> (f64, f64) {
        let (first, second) = (self.first[index], self.second[index]);
        (self.share * first + (1.0 - self.share) * second, second - first)
    }
}
