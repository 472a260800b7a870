//! The Metropolis rule, and a random walk that tunes itself to any log density.

use nalgebra::DMatrix;
use rand::{Rng, RngExt};
use rand_distr::{Exp1, StandardNormal};
use serde::{Deserialize, Serialize};

/// The best step on a Gaussian target is this many standard deviations over √dimension.
const GAUSSIAN_STEP: f64 = 2.38;
/// The scale's gain falls as the step count to this power.
const SCALE_DECAY: f64 = -0.6;
/// The covariance remembers about this share of the steps so far, so a far start is forgotten.
const REMEMBERED_SHARE: f64 = 0.1;
/// A rise in log density beyond this plus the dimension is a climb, not a fluctuation.
const CLIMB: f64 = 10.0;
/// The step count that a climb sets the gains back to.
const STEPS_AFTER_CLIMB: u64 = 10;

/// Accepts with probability min(1, exp(`log_ratio`)). NaN rejects.
pub fn accept(log_ratio: f64, rng: &mut impl Rng) -> bool {
    log_ratio >= 0.0 || log_ratio > -rng.sample::<f64, _>(Exp1)
}

/// What one step did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Info {
    /// Whether the position moved to the proposal.
    pub accepted: bool,
    /// The chance that it had of doing so.
    pub probability: f64,
}

impl Info {
    pub(crate) fn decide(log_ratio: f64, rng: &mut impl Rng) -> Self {
        let probability = if log_ratio.is_nan() { 0.0 } else { log_ratio.min(0.0).exp() };
        Self { accepted: accept(log_ratio, rng), probability }
    }
}

/// Why a matrix cannot be a proposal's covariance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CovarianceError {
    /// The numbers of rows and columns differ.
    #[error("the covariance must be square, but it is {0} by {1}")]
    NotSquare(usize, usize),
    /// An entry is NaN or infinite.
    #[error("the covariance has an entry that is not finite")]
    NotFinite,
    /// Some direction has no positive variance.
    #[error("the covariance is not positive definite")]
    NotPositiveDefinite,
}

/// Gaussian random-walk Metropolis that learns the target's covariance and its own step size.
///
/// Until [`freeze`](Self::freeze), the covariance follows the chain about its running mean and the
/// logarithm of the scale steers the acceptance rate to 0.234 (0.44 in one dimension), both with
/// gains that diminish once the chain stops climbing.
///
/// Keep only the draws made after freezing: those leave the target exactly
/// invariant. A step costs O(dimension²) and allocates nothing.
///
/// ```
/// use hmm_mcmc::metropolis::AdaptiveMetropolis;
/// use rand::SeedableRng;
///
/// let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
/// let target = |x: &[f64]| -0.5 * (x[0] - 3.0).powi(2);
/// let mut position = [100.0];
/// let mut log_density = target(&position);
/// let mut kernel = AdaptiveMetropolis::new(1);
/// for _ in 0..2_000 {
///     kernel.step(&mut position, &mut log_density, target, &mut rng);
/// }
/// kernel.freeze();
/// let mut sum = 0.0;
/// for _ in 0..10_000 {
///     kernel.step(&mut position, &mut log_density, target, &mut rng);
///     sum += position[0];
/// }
/// assert!((sum / 10_000.0 - 3.0).abs() < 0.2);
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AdaptiveMetropolis {
    mean: Vec<f64>,
    /// The covariance's lower Cholesky factor, column by column from the diagonal down.
    factor: Vec<f64>,
    scale: f64,
    /// How many steps the starting covariance is worth.
    initial_weight: f64,
    adapted_steps: u64,
    /// The log density at the last climb.
    milestone: f64,
    frozen: bool,
    #[serde(skip)]
    scratch: Vec<f64>,
}

impl AdaptiveMetropolis {
    /// Starts from the identity covariance, and gives it up quickly.
    pub fn new(dimension: usize) -> Self {
        Self::from_factor(&DMatrix::identity(dimension, dimension), 2.0)
    }

    /// Starts from an estimate of the target's covariance, such as the inverse of the negative
    /// Hessian at the mode, and trusts it until the chain knows better. Reads the lower triangle.
    ///
    /// # Errors
    /// If the matrix is not square, finite and positive definite.
    pub fn with_covariance(covariance: &DMatrix<f64>) -> Result<Self, CovarianceError> {
        if !covariance.is_square() {
            return Err(CovarianceError::NotSquare(covariance.nrows(), covariance.ncols()));
        }
        if !covariance.iter().all(|entry| entry.is_finite()) {
            return Err(CovarianceError::NotFinite);
        }
        let cholesky = covariance.clone().cholesky().ok_or(CovarianceError::NotPositiveDefinite)?;
        Ok(Self::from_factor(&cholesky.unpack(), 20.0))
    }

    /// A random walk needs of the order of d steps for an independent draw, and a covariance needs
    /// of the order of d such draws. A memory shorter than d² steps would collapse the proposal.
    fn from_factor(factor: &DMatrix<f64>, weight_per_entry: f64) -> Self {
        let dimension = factor.nrows();
        let lower = (0..dimension).flat_map(|j| (j..dimension).map(move |i| factor[(i, j)]));
        Self {
            mean: vec![0.0; dimension],
            factor: lower.collect(),
            scale: GAUSSIAN_STEP / (dimension.max(1) as f64).sqrt(),
            initial_weight: weight_per_entry * (dimension * dimension + 5) as f64,
            adapted_steps: 0,
            milestone: f64::MIN,
            frozen: false,
            scratch: vec![0.0; dimension],
        }
    }

    /// The number of coordinates in a position.
    pub fn dimension(&self) -> usize {
        self.mean.len()
    }

    /// Ends adaptation for good.
    pub fn freeze(&mut self) {
        self.frozen = true;
    }

    /// Proposes one move and, if it is accepted, updates `position` and `log_density`.
    ///
    /// `log_density` must be `target(position)` on entry. `target` is called once, on the proposal;
    /// it may return negative infinity or NaN to refuse it.
    ///
    /// # Panics
    /// If `position` does not have [`dimension`](Self::dimension) coordinates.
    pub fn step(
        &mut self,
        position: &mut [f64],
        log_density: &mut f64,
        mut target: impl FnMut(&[f64]) -> f64,
        rng: &mut impl Rng,
    ) -> Info {
        assert_eq!(position.len(), self.dimension(), "the position has the wrong dimension");
        self.propose(position, rng);
        let proposed = target(&self.scratch);
        let info = Info::decide(proposed - *log_density, rng);
        if info.accepted {
            position.copy_from_slice(&self.scratch);
            *log_density = proposed;
        }
        if !self.frozen {
            self.notice_climb(*log_density);
            self.adapt(position, info.probability);
        }
        info
    }

    fn propose(&mut self, position: &[f64], rng: &mut impl Rng) {
        self.scratch.clear();
        self.scratch.extend_from_slice(position);
        let mut columns = &self.factor[..];
        for j in 0..position.len() {
            let column;
            (column, columns) = columns.split_at(position.len() - j);
            let noise = self.scale * rng.sample::<f64, _>(StandardNormal);
            for (coordinate, entry) in self.scratch[j..].iter_mut().zip(column) {
                *coordinate += noise * entry;
            }
        }
    }

    /// Keeps the gains high until the chain has found the target's bulk. A bounded density allows
    /// only finitely many climbs, so the gains still diminish.
    fn notice_climb(&mut self, log_density: f64) {
        if log_density > self.milestone + CLIMB + self.dimension() as f64 {
            self.milestone = log_density;
            self.adapted_steps = self.adapted_steps.min(STEPS_AFTER_CLIMB);
        }
    }

    fn adapt(&mut self, position: &[f64], probability: f64) {
        self.adapted_steps += 1;
        let steps = self.adapted_steps as f64;
        let best_rate = if position.len() == 1 { 0.44 } else { 0.234 };
        self.scale *= (steps.powf(SCALE_DECAY) * (probability - best_rate)).exp();

        let gain = 1.0 / (self.initial_weight + REMEMBERED_SHARE * steps);
        // The mean has no starting value worth trusting, so it begins as a plain average.
        let mean_gain = gain.max(1.0 / steps);
        let root_gain = gain.sqrt();
        for ((deviation, mean), &x) in self.scratch.iter_mut().zip(&mut self.mean).zip(position) {
            *mean += mean_gain * (x - *mean);
            *deviation = root_gain * (x - *mean);
        }
        update_factor(&mut self.factor, (1.0 - gain).sqrt(), &mut self.scratch);
    }
}

/// Turns the packed factor L into that of shrink² L Lᵀ + v vᵀ by rotating v into each column.
fn update_factor(mut columns: &mut [f64], shrink: f64, v: &mut [f64]) {
    for j in 0..v.len() {
        let column;
        (column, columns) = columns.split_at_mut(v.len() - j);
        let diagonal = shrink * column[0];
        let radius = (diagonal * diagonal + v[j] * v[j]).sqrt();
        let (cos, sin) = if radius > 0.0 { (diagonal / radius, v[j] / radius) } else { (1.0, 0.0) };
        for (entry, rest) in column.iter_mut().zip(&mut v[j..]) {
            let shrunk = shrink * *entry;
            (*entry, *rest) = (cos * shrunk + sin * *rest, cos * *rest - sin * shrunk);
        }
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::DVector;

    use super::*;

    #[test]
    fn the_rank_one_update_matches_a_fresh_factorisation() {
        let covariance =
            DMatrix::from_row_slice(3, 3, &[4.0, 1.0, -0.5, 1.0, 3.0, 0.2, -0.5, 0.2, 1.0]);
        let mut v = DVector::from_row_slice(&[0.3, -2.0, 1.5]);
        let updated = &covariance * 0.81 + &v * v.transpose();
        let expected = AdaptiveMetropolis::with_covariance(&updated).unwrap().factor;
        let mut factor = AdaptiveMetropolis::with_covariance(&covariance).unwrap().factor;
        update_factor(&mut factor, 0.9, v.as_mut_slice());
        assert!(factor.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12));
    }
}
